// The two float32 products that attention and LoRA are made of.

// Calls `tile(count, ...)` with a constant count, so that its sums stay in registers.
#define WITH_CONSTANT(count, most, tile, ...)                      \
    switch (count) {                                               \
        case 1: tile(1, __VA_ARGS__); break;                       \
        case 2: tile(2, __VA_ARGS__); break;                       \
        case 3: tile(3, __VA_ARGS__); break;                       \
        case 4: if (most >= 4) tile(4, __VA_ARGS__); break;        \
        case 5: if (most >= 5) tile(5, __VA_ARGS__); break;        \
        default: if (most >= 6) tile(6, __VA_ARGS__);              \
    }

typedef struct {
    float *at;
    ptrdiff_t stride;  // from one row to the next
} Rows;

#define ROWS(pointer, stride) ((Rows){(float *)(pointer), stride})

INLINE float *row_of(Rows matrix, ptrdiff_t row) { return matrix.at + row * matrix.stride; }

INLINE Rows from(Rows matrix, ptrdiff_t row, ptrdiff_t column) {
    return ROWS(row_of(matrix, row) + column, matrix.stride);
}

INLINE void dots_tile(int rows, int columns, int depth, Rows a, Rows b, Rows out) {
    for (int first = 0; first < columns; first += 4) {
        floats sums[DOT_ROWS][4] = {};
        const float *others[4];
        UNROLL for (int j = 0; j < 4; j++) others[j] = row_of(b, MIN(first + j, columns - 1));
        for (int k = 0; k < depth; k += LANES)
            UNROLL for (int j = 0; j < 4; j++)
                UNROLL for (int i = 0; i < rows; i++)
                    sums[i][j] = FMA(AT(row_of(a, i) + k), AT(others[j] + k), sums[i][j]);
        UNROLL for (int i = 0; i < rows; i++) {
            four_floats four = totals(sums[i][0], sums[i][1], sums[i][2], sums[i][3]);
            float *to = row_of(out, i) + first;
            if (first + 4 <= columns) *(four_floats *)to = four;
            else UNROLL for (int j = 0; j < 3; j++) if (first + j < columns) to[j] = four[j];
        }
    }
}

// out = a times b transposed: (rows, depth) and (columns, depth).
static void dots(int rows, int columns, int depth, Rows a, Rows b, Rows out) {
    for (int i = 0; i < rows; i += DOT_ROWS)
        WITH_CONSTANT(MIN(rows - i, DOT_ROWS), DOT_ROWS, dots_tile, columns, depth, from(a, i, 0),
                      b, from(out, i, 0));
}

INLINE void mix_tile(int rows, int vectors, int depth, Rows a, ptrdiff_t step, Rows b, Rows out) {
    floats sums[TILE_ROWS][TILE_VECTORS];
    UNROLL for (int i = 0; i < rows; i++)
        UNROLL for (int v = 0; v < vectors; v++) sums[i][v] = AT(row_of(out, i) + v * LANES);
    for (int k = 0; k < depth; k++)
        UNROLL for (int i = 0; i < rows; i++) {
            floats share = row_of(a, i)[k * step];
            UNROLL for (int v = 0; v < vectors; v++)
                sums[i][v] = FMA(share, AT(row_of(b, k) + v * LANES), sums[i][v]);
        }
    UNROLL for (int i = 0; i < rows; i++)
        UNROLL for (int v = 0; v < vectors; v++) AT(row_of(out, i) + v * LANES) = sums[i][v];
}

// `step` leads from one of a's columns to the next.
static void mix_by_steps(int rows, int columns, int depth, Rows a, ptrdiff_t step, Rows b,
                         Rows out) {
    for (int j = 0; j < columns;) {
        bool whole = columns - j >= TILE_WIDTH;
        for (int i = 0; i < rows; i += TILE_ROWS) {
            Rows left = from(a, i, 0), right = from(b, 0, j), to = from(out, i, j);
            if (whole)
                WITH_CONSTANT(rows - i, TILE_ROWS, mix_tile, TILE_VECTORS, depth, left, step,
                              right, to)
            else
                WITH_CONSTANT(rows - i, TILE_ROWS, mix_tile, 1, depth, left, step, right, to)
        }
        j += whole ? TILE_WIDTH : LANES;
    }
}

// out += a times b: (rows, depth) and (depth, columns).
INLINE void add_mix(int rows, int columns, int depth, Rows a, Rows b, Rows out) {
    mix_by_steps(rows, columns, depth, a, 1, b, out);
}

// out += a transposed times b: (depth, rows) and (depth, columns).
INLINE void add_mix_transposed(int rows, int columns, int depth, Rows a, Rows b, Rows out) {
    mix_by_steps(rows, columns, depth, ROWS(a.at, 1), a.stride, b, out);
}

INLINE void clear(float *values, size_t count) { __builtin_memset(values, 0, 4 * count); }

static void transpose_rows(int rows, int columns, float scale, Rows in, Rows out) {
    for (int first = 0; first < rows; first += 16)
        for (int j = 0; j < columns; j++)
            for (int i = first; i < MIN(first + 16, rows); i++)
                row_of(out, j)[i] = scale * row_of(in, i)[j];
}

void transpose(const float *in, int rows, int columns, float scale, float *out) {
    transpose_rows(rows, columns, scale, ROWS(in, columns), ROWS(out, rows));
}
