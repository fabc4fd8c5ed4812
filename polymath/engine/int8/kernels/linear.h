// A frozen int8 product with its LoRA adapters beside it, in either direction.

// Through an adapter, some of a row's columns go down to its rank and come up into some others.
typedef struct {
    int rank, in_start, in_width, out_start, out_width;
    const float *down, *up;
} SidePath;

typedef struct {
    const Product *product;
    int rows;
    const float *x;
    const float *bias, *residual;  // added to y, unless NULL
    float *y;
    int paths;
    SidePath path[3];
    Rows low;  // the rows at the adapters' ranks, side by side
    // Set by `project`.
    float *steps;
    uint8_t *bytes;
    int chunk, panels;
} Projection;

enum { CHUNK_ROWS = 96 };  // that go through a panel together

static void prepare_rows(const void *given, int task) {
    const Projection *job = given;
    int inputs = job->product->inputs, first = task * TASK_ROWS;
    FOR_ROWS(row, task, job->rows)
        job->steps[row] = quantize(job->x + row * inputs, job->product->balance, inputs, false,
                                   job->bytes + row * inputs);
    for (int at = 0, column = 0; at < job->paths; column += job->path[at++].rank) {
        const SidePath *path = &job->path[at];
        dots(MIN(TASK_ROWS, job->rows - first), path->rank, path->in_width,
             from(ROWS(job->x, inputs), first, path->in_start), ROWS(path->down, path->in_width),
             from(job->low, first, column));
    }
}

static void multiply_chunk(const void *given, int task) {
    const Projection *job = given;
    const Product *product = job->product;
    ptrdiff_t first = task / job->panels * job->chunk, outputs = product->outputs;
    int rows = MIN(job->chunk, job->rows - first);
    int start = task % job->panels * TILE_WIDTH, end = MIN(start + TILE_WIDTH, outputs);
    _Alignas(64) ints sums[CHUNK_ROWS][TILE_VECTORS];
    multiply_panel(product, start, rows, job->bytes + first * product->inputs, sums);
    for (ptrdiff_t row = first; row < first + rows; row++)
        for (int j = start; j < end; j += LANES) {
            floats y = __builtin_convertvector(sums[row - first][(j - start) / LANES], floats);
            y *= AT(product->steps + j) * job->steps[row];
            if (job->bias) y += AT(job->bias + j);
            if (job->residual) y += AT(job->residual + row * outputs + j);
            AT(job->y + row * outputs + j) = y;
        }
    for (int at = 0, column = 0; at < job->paths; column += job->path[at++].rank) {
        const SidePath *path = &job->path[at];
        int left = MAX(start, path->out_start), right = MIN(end, path->out_start + path->out_width);
        if (left < right)
            add_mix(rows, right - left, path->rank, from(job->low, first, column),
                    ROWS(path->up + left - path->out_start, path->out_width),
                    from(ROWS(job->y, outputs), first, left));
    }
}

// Buffers start on a line of the cache.
INLINE size_t lines(size_t count) { return 16 * PIECES(count, 16); }

INLINE size_t quantized_size(size_t rows, size_t inputs) {
    return lines(rows) + lines(rows * inputs / 4);
}

size_t product_scratch(const Product *product, int rows) {
    return quantized_size(rows, product->inputs);
}

static void project(Projection *job, float *scratch) {
    job->steps = scratch;
    job->bytes = (uint8_t *)(scratch + lines(job->rows));
    int tiles = PIECES(job->rows, TILE_ROWS);
    job->chunk = TILE_ROWS * PIECES(tiles, PIECES(job->rows, CHUNK_ROWS));
    job->panels = PIECES(job->product->outputs, TILE_WIDTH);
    on_rows(prepare_rows, job, job->rows);
    in_parallel(multiply_chunk, job, PIECES(job->rows, job->chunk) * job->panels);
}

void multiply(const Product *product, int rows, const float *x, float *y, float *scratch) {
    if (rows) project(&(Projection){.product = product, .rows = rows, .x = x, .y = y}, scratch);
}

static int rank_of(const Linear *linear) {
    int rank = 0;
    for (int at = 0; at < linear->adapters; at++) rank += linear->lora[at].rank;
    return rank;
}

// `low` is left for the backward pass.
static void linear_forward(const Linear *linear, int rows, const float *x, const float *residual,
                           float *y, float *low, float *scratch) {
    Projection job = {linear->forward, rows, x, linear->bias, residual, y, linear->adapters};
    job.low = ROWS(low, rank_of(linear));
    for (int at = 0; at < linear->adapters; at++) {
        const Lora *lora = &linear->lora[at];
        job.path[at] = (SidePath){lora->rank,  0,           job.product->inputs, lora->start,
                                  lora->width, lora->down, lora->up};
    }
    project(&job, scratch);
}

enum { GRADIENT_WIDTH = 256, GRADIENT_ROWS = 24 };

typedef struct {
    const Linear *linear;
    int rows, input_tasks;
    Rows x, dy, low, dlow;
} LoraGradient;

// out = low transposed times wide, a few rows at a time, so that each is read from memory once.
static void sum_over_rows(int rows, int rank, int width, Rows low, Rows wide, Rows out) {
    for (int i = 0; i < rank; i++) clear(row_of(out, i), width);
    for (int row = 0; row < rows; row += GRADIENT_ROWS)
        add_mix_transposed(rank, width, MIN(GRADIENT_ROWS, rows - row), from(low, row, 0),
                           from(wide, row, 0), out);
}

// A task is some of the inputs' columns, for A, or some of the outputs', for B.
static void lora_gradient(const void *given, int task) {
    const LoraGradient *job = given;
    const Linear *linear = job->linear;
    int inputs = linear->forward->inputs;
    for (int at = 0, column = 0; at < linear->adapters; column += linear->lora[at++].rank) {
        const Lora *lora = &linear->lora[at];
        if (task < job->input_tasks) {
            int left = task * GRADIENT_WIDTH;
            sum_over_rows(job->rows, lora->rank, MIN(GRADIENT_WIDTH, inputs - left),
                          from(job->dlow, 0, column), from(job->x, 0, left),
                          ROWS(lora->down_gradient + left, inputs));
            continue;
        }
        int start = (task - job->input_tasks) * GRADIENT_WIDTH, left = MAX(start, lora->start);
        int width = MIN(start + GRADIENT_WIDTH, lora->start + lora->width) - left;
        _Alignas(64) float part[32 * GRADIENT_WIDTH];
        for (int first = 0; width > 0 && first < lora->rank; first += 32) {
            int rank = MIN(32, lora->rank - first);
            sum_over_rows(job->rows, rank, width, from(job->low, 0, column + first),
                          from(job->dy, 0, left), ROWS(part, width));
            transpose_rows(rank, width, lora->scale, ROWS(part, width),
                           from(ROWS(lora->up_gradient, lora->rank), left - lora->start, first));
        }
    }
}

static void linear_backward(const Linear *linear, int rows, const float *x, const float *low,
                            const float *dy, float *dx, float *dlow, float *scratch) {
    int inputs = linear->forward->inputs, outputs = linear->forward->outputs;
    int rank = rank_of(linear);
    Projection job = {linear->backward, rows, dy, NULL, NULL, dx, linear->adapters};
    job.low = ROWS(dlow, rank);
    for (int at = 0; at < linear->adapters; at++) {
        const Lora *lora = &linear->lora[at];
        job.path[at] =
            (SidePath){lora->rank, lora->start, lora->width, 0, inputs, lora->up, lora->down};
    }
    project(&job, scratch);
    LoraGradient gradient = {linear,          rows,              PIECES(inputs, GRADIENT_WIDTH),
                             ROWS(x, inputs), ROWS(dy, outputs), ROWS(low, rank),
                             job.low};
    if (rank)
        in_parallel(lora_gradient, &gradient,
                    gradient.input_tasks + PIECES(outputs, GRADIENT_WIDTH));
}
