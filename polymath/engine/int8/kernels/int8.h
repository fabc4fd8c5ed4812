// A product in 8-bit integers that stays close to float32.
//
// A few of a language model's activations are hundreds of times the rest, and one scale for a row
// would round the rest away. So inputs and weights are first balanced column by column, and then
// mixed by one Hadamard rotation. Neither changes the exact product.

enum { BLOCK = 32 };  // columns that are mixed together

typedef float block __attribute__((ext_vector_type(BLOCK), aligned(4)));
typedef int32_t block_bits __attribute__((ext_vector_type(BLOCK)));
typedef uint8_t block_bytes __attribute__((ext_vector_type(BLOCK), aligned(1)));

#define EIGHT(f, bit, n) \
    f(n, bit), f(n + 1, bit), f(n + 2, bit), f(n + 3, bit), \
    f(n + 4, bit), f(n + 5, bit), f(n + 6, bit), f(n + 7, bit)
#define EACH_COLUMN(f, bit) EIGHT(f, bit, 0), EIGHT(f, bit, 8), EIGHT(f, bit, 16), EIGHT(f, bit, 24)
#define PARTNER(column, bit) ((column) ^ bit)
#define SIGN(column, bit) ((column) & bit ? -1.0f : 1.0f)
#define PARTNERS(v, bit) __builtin_shufflevector(v, v, EACH_COLUMN(PARTNER, bit))
// Columns that differ in one bit become their sum and their difference.
#define BUTTERFLY(v, bit) v = v * (block){EACH_COLUMN(SIGN, bit)} + PARTNERS(v, bit)

// It is not normalised: rotating both sides multiplies a product by BLOCK.
INLINE void rotate(const float *x, const float *balance, bool weights, block *out) {
    block v = *(const block *)x, by = *(const block *)balance;
    v = weights ? v / by : v * by;
    BUTTERFLY(v, 1), BUTTERFLY(v, 2), BUTTERFLY(v, 4), BUTTERFLY(v, 8), BUTTERFLY(v, 16);
    *out = v;
}

// What a weight of 1 must stand for at least, if no input is to overflow a 16-bit sum. Such a sum
// takes a pair of columns, and the pair four columns on.
static float least_step(const block *rotated) {
    block above = __builtin_elementwise_max(*rotated, (block)0), below = above - *rotated;
    above += PARTNERS(above, 1), above += PARTNERS(above, 4);
    below += PARTNERS(below, 1), below += PARTNERS(below, 4);
    float most = __builtin_reduce_max(__builtin_elementwise_max(above, below));
    return most / (INT16_MAX / (2 * LEVELS) - 2);  // each of the four may round up by a half
}

// Returns what 1 stands for. An input's bytes are unsigned, with LEVELS for zero.
INLINE float quantize(const float *x, const float *balance, int width, bool weights, uint8_t *out) {
    block v;
    block_bits peaks = 0;  // as integers, so that a NaN is the largest and is passed on
    float least = 0;
    for (int k = 0; k < width; k += BLOCK) {
        rotate(x + k, balance + k, weights, &v);
        peaks = __builtin_elementwise_max(peaks, (block_bits)v & 0x7fffffff);
        if (weights && SUMS_IN_16_BITS) least = __builtin_elementwise_max(least, least_step(&v));
    }
    union { int32_t bits; float value; } peak = {__builtin_reduce_max(peaks)};
    float step = MAX(least, peak.value / (weights ? 127 : LEVELS) + 1e-30f);
    for (int k = 0; k < width; k += BLOCK) {
        rotate(x + k, balance + k, weights, &v);
        v = v * (1 / step) + (ROUNDER + (weights ? 0 : LEVELS));
        *(block_bytes *)(out + k) = __builtin_convertvector((block_bits)v, block_bytes);
    }
    return step;
}

// Weights lie in panels of TILE_WIDTH outputs. A panel has four inputs of each output in turn,
// then the next four, so a product reads it straight through.
INLINE int8_t *panel_of(const Product *product, ptrdiff_t output) {
    return product->weights + output / TILE_WIDTH * TILE_WIDTH * product->inputs;
}

typedef struct {
    const Product *product;
    int first_row, rows;
    const float *weights;
} Packing;

static void pack_rows(const void *given, int task) {
    const Packing *job = given;
    const Product *product = job->product;
    int8_t bytes[product->inputs];
    FOR_ROWS(row, task, job->rows) {
        const float *weights = job->weights + row * product->inputs;
        float step = quantize(weights, product->balance, product->inputs, true, (uint8_t *)bytes);
        int output = job->first_row + row, sum = 0;
        int8_t *to = panel_of(product, output) + output % TILE_WIDTH * 4;
        for (ptrdiff_t k = 0; k < product->inputs; k += 4)
            __builtin_memcpy(to + k * TILE_WIDTH, bytes + k, 4);
        for (int k = 0; k < product->inputs; k++) sum += bytes[k];
        product->steps[output] = step / BLOCK;
        product->offsets[output] = LEVELS * sum;
    }
}

void pack(const Product *product, int first_row, int rows, const float *weights) {
    on_rows(pack_rows, &(Packing){product, first_row, rows, weights}, rows);
}

// Inputs at once: this much of a panel stays in the first cache while the rows go by.
enum { DEPTH = 16384 / TILE_WIDTH };

#define EACH_SUM(i, v) \
    UNROLL for (int i = 0; i < rows; i++) UNROLL for (int v = 0; v < TILE_VECTORS; v++)

// It also fetches `ahead`, `pace` bytes further at each step, so memory is read while it computes.
INLINE void int8_tile(int rows, int depth, const uint8_t *x, ptrdiff_t stride,
                      const int8_t *weights, const int8_t *ahead, int pace,
                      ints out[][TILE_VECTORS]) {
    Partial sums[TILE_ROWS][TILE_VECTORS];
    _Pragma("clang loop unroll(disable)")
    for (int first = 0, run = SUMS_IN_16_BITS ? 8 : depth; first < depth; first += run) {
        EACH_SUM(i, v) sums[i][v] = 0;
        _Pragma("clang loop unroll_count(2)")
        for (int k = 0; k < run; k += 4, weights += 4 * TILE_WIDTH, ahead += pace) {
            UNROLL for (int line = 0; line < (rows <= 2 ? 4 : 2) * TILE_WIDTH; line += 64)
                __builtin_prefetch(ahead + line, 0, 2);
            EACH_SUM(i, v) {
                int32_t four;
                __builtin_memcpy(&four, x + i * stride + first + k, 4);
                sums[i][v] = add_products(sums[i][v], four, ((const ints *)weights)[v]);
            }
        }
        EACH_SUM(i, v) out[i][v] += widened(sums[i][v]);
    }
}

// The sums of quantized rows with the panel that begins at `output`.
static void multiply_panel(const Product *product, int output, int rows, const uint8_t *x,
                           ints sums[][TILE_VECTORS]) {
    ptrdiff_t inputs = product->inputs;
    for (int i = 0; i < rows; i++)
        UNROLL for (int v = 0; v < TILE_VECTORS; v++)
            sums[i][v] = -((const ints *)(product->offsets + output))[v];
    int tiles = PIECES(rows, TILE_ROWS), pace = PIECES(4 * TILE_WIDTH, tiles);
    int at_once = BLOCK * PIECES(inputs / BLOCK, PIECES(inputs, DEPTH));
    for (int k = 0; k < inputs; k += at_once) {
        int depth = MIN(at_once, inputs - k);
        const int8_t *weights = panel_of(product, output) + (ptrdiff_t)k * TILE_WIDTH;
        const int8_t *ahead = weights + depth * TILE_WIDTH;
        for (int tile = 0, i = 0; tile < tiles; tile++, ahead += pace * depth / 4) {
            int count = PIECES(rows - i, tiles - tile);
            WITH_CONSTANT(count, TILE_ROWS, int8_tile, depth, x + i * inputs + k, inputs, weights,
                          ahead, pace, sums + i);
            i += count;
        }
    }
}
