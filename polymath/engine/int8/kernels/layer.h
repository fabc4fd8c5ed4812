// One layer of Llama, Qwen2 or Qwen3.

typedef struct {
    const Layer *layer;
    int rows;
    const float *x, *weight, *residual;
    float *y, *gradient;
} RowJob;

static void norm_rows(const void *given, int task) {
    const RowJob *job = given;
    int width = job->layer->hidden;
    FOR_ROWS(row, task, job->rows)
        normalise(job->x + row * width, job->weight, width, job->layer->epsilon,
                  job->y + row * width);
}

static void norm(const Layer *layer, int rows, const float *x, const float *weight, float *y) {
    on_rows(norm_rows, &(RowJob){layer, rows, x, weight, .y = y}, rows);
}

static void norm_rows_backward(const void *given, int task) {
    const RowJob *job = given;
    int width = job->layer->hidden;
    FOR_ROWS(row, task, job->rows) {
        float *gradient = job->gradient + row * width;
        normalise_backward(job->x + row * width, job->weight, width, job->layer->epsilon, gradient,
                           job->residual + row * width, gradient);
    }
}

// In place: `gradient` goes from the norm's output to its input, and gains `residual`.
static void norm_backward(const Layer *layer, int rows, const float *x, const float *weight,
                          const float *residual, float *gradient) {
    on_rows(norm_rows_backward, &(RowJob){layer, rows, x, weight, residual, NULL, gradient}, rows);
}

INLINE floats sigmoid(floats x) { return 1 / (1 + exponential(-x)); }

// x has a row's gates, and then what they let through.
static void swiglu_rows(const void *given, int task) {
    const RowJob *job = given;
    int width = job->layer->inner;
    FOR_ROWS(row, task, job->rows) {
        const float *gate = job->x + 2 * row * width, *up = gate + width;
        for (int k = 0; k < width; k += LANES)
            AT(job->y + row * width + k) = AT(gate + k) * sigmoid(AT(gate + k)) * AT(up + k);
    }
}

// `gradient` is the output's, and y gets x's.
static void swiglu_rows_backward(const void *given, int task) {
    const RowJob *job = given;
    int width = job->layer->inner;
    FOR_ROWS(row, task, job->rows) {
        const float *gate = job->x + 2 * row * width, *up = gate + width;
        float *dgate = job->y + 2 * row * width, *dup = dgate + width;
        for (int k = 0; k < width; k += LANES) {
            floats open = sigmoid(AT(gate + k)), silu = AT(gate + k) * open;
            floats gradient = AT(job->gradient + row * width + k);
            AT(dgate + k) = gradient * AT(up + k) * (open + silu * (1 - open));
            AT(dup + k) = gradient * silu;
        }
    }
}

typedef struct {
    float *start;
    size_t rows, size;
} Buffers;

static float *take(Buffers *buffers, size_t width) {
    float *taken = buffers->start ? buffers->start + buffers->size : NULL;
    buffers->size += lines(buffers->rows * width);
    return taken;
}

// What the backward pass needs. It recomputes the norms and SwiGLU, which costs less than reading.
typedef struct {
    float *qkv, *mixed, *softmax, *middle, *gate_up;
    float *qkv_low, *out_low, *gate_up_low, *down_low;
    size_t size;
} Kept;

static Kept kept_in(const Layer *layer, int rows, float *start) {
    Buffers buffers = {start, rows};
    Kept kept;
    kept.qkv = take(&buffers, layer->qkv.forward->outputs);
    kept.mixed = take(&buffers, layer->out.forward->inputs);
    kept.softmax = take(&buffers, 2 * layer->heads);
    kept.middle = take(&buffers, layer->hidden);
    kept.gate_up = take(&buffers, 2 * layer->inner);
    kept.qkv_low = take(&buffers, rank_of(&layer->qkv));
    kept.out_low = take(&buffers, rank_of(&layer->out));
    kept.gate_up_low = take(&buffers, rank_of(&layer->gate_up));
    kept.down_low = take(&buffers, rank_of(&layer->down));
    kept.size = buffers.size;
    return kept;
}

typedef struct {
    float *input, *quantized;                          // of a product
    float *dinput, *doutput, *dlow, *dmiddle, *dcache;  // only for the backward pass
    size_t size;
} Scratch;

static Scratch scratch_in(const Layer *layer, int rows, bool backward, float *start) {
    int inputs = MAX(MAX(layer->hidden, layer->inner), layer->out.forward->inputs);
    int outputs = MAX(MAX(layer->hidden, 2 * layer->inner), layer->qkv.forward->outputs);
    Buffers buffers = {start, rows};
    Scratch scratch = {};
    scratch.input = take(&buffers, inputs);
    scratch.quantized = take(&buffers, MAX(inputs, outputs) / 4 + 16);
    if (backward) {
        scratch.dinput = take(&buffers, inputs);
        scratch.doutput = take(&buffers, outputs);
        scratch.dlow = take(&buffers, rank_of(&layer->qkv) + rank_of(&layer->out) +
                                          rank_of(&layer->gate_up) + rank_of(&layer->down));
        scratch.dmiddle = take(&buffers, layer->hidden);
        scratch.dcache = take(&buffers, layer->key_heads * PARTS * 2 * layer->head_width);
    }
    scratch.size = buffers.size;
    return scratch;
}

size_t layer_kept(const Layer *layer, int rows) { return kept_in(layer, rows, NULL).size; }

size_t layer_scratch(const Layer *layer, int rows, bool backward) {
    return scratch_in(layer, rows, backward, NULL).size;
}

void layer_forward(const Layer *layer, const Window *window, const float *x, float *y,
                   void *cache, float *kept_start, float *scratch_start) {
    int rows = window->rows;
    Kept k = kept_in(layer, rows, kept_start);
    Scratch s = scratch_in(layer, rows, false, scratch_start);

    norm(layer, rows, x, layer->attention_norm, s.input);
    linear_forward(&layer->qkv, rows, s.input, NULL, k.qkv, k.qkv_low, s.quantized);
    attention_forward(&(Attention){layer, window, k.qkv, cache, k.mixed, k.softmax});
    linear_forward(&layer->out, rows, k.mixed, x, k.middle, k.out_low, s.quantized);

    norm(layer, rows, k.middle, layer->mlp_norm, s.input);
    linear_forward(&layer->gate_up, rows, s.input, NULL, k.gate_up, k.gate_up_low, s.quantized);
    on_rows(swiglu_rows, &(RowJob){layer, rows, k.gate_up, .y = s.input}, rows);
    linear_forward(&layer->down, rows, s.input, k.middle, y, k.down_low, s.quantized);
}

void layer_backward(const Layer *layer, const Window *window, const float *x, const float *dy,
                    float *dx, void *cache, float *kept_start, float *scratch_start) {
    int rows = window->rows;
    Kept k = kept_in(layer, rows, kept_start);
    Scratch s = scratch_in(layer, rows, true, scratch_start);

    on_rows(swiglu_rows, &(RowJob){layer, rows, k.gate_up, .y = s.input}, rows);
    linear_backward(&layer->down, rows, s.input, k.down_low, dy, s.dinput, s.dlow, s.quantized);
    RowJob swiglu = {layer, rows, k.gate_up, .y = s.doutput, .gradient = s.dinput};
    on_rows(swiglu_rows_backward, &swiglu, rows);
    norm(layer, rows, k.middle, layer->mlp_norm, s.input);
    linear_backward(&layer->gate_up, rows, s.input, k.gate_up_low, s.doutput, s.dmiddle, s.dlow,
                    s.quantized);
    norm_backward(layer, rows, k.middle, layer->mlp_norm, dy, s.dmiddle);

    linear_backward(&layer->out, rows, k.mixed, k.out_low, s.dmiddle, s.dinput, s.dlow,
                    s.quantized);
    attention_backward(&(Attention){layer, window, k.qkv, cache, k.mixed, k.softmax, s.dinput,
                                    s.doutput, s.dcache});
    norm(layer, rows, x, layer->attention_norm, s.input);
    linear_backward(&layer->qkv, rows, s.input, k.qkv_low, s.doutput, dx, s.dlow, s.quantized);
    norm_backward(layer, rows, x, layer->attention_norm, s.dmiddle, dx);
}
