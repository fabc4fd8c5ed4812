// What Python calls. cffi parses this file too, so it has no preprocessor lines.
// Matrices are float32, with each row contiguous. Every width is a multiple of 32.

// A frozen weight in int8. Python owns the memory.
typedef struct {
    int inputs, outputs;
    int8_t *weights;       // as `pack` lays them out, for `outputs` rounded up to 64
    float *steps;          // (outputs): what 1 stands for
    int32_t *offsets;      // (outputs): the sum that an input of zeros gives
    const float *balance;  // (inputs): multiplies the input, and divides the weight
} Product;

// LoRA on one projection, which is `width` of a product's outputs from `start` on.
typedef struct {
    int rank, start, width;
    float scale;
    const float *down;     // (rank, inputs): A
    const float *up;       // (rank, width): B transposed, times the scale
    float *down_gradient;  // (rank, inputs)
    float *up_gradient;    // (width, rank): B's own
} Lora;

// The projections that read one input.
typedef struct {
    const Product *forward;
    const Product *backward;  // the transposed weight
    const float *bias;        // or NULL
    int adapters;
    Lora lora[3];
} Linear;

typedef struct {
    int hidden, inner, heads, key_heads, head_width;
    float epsilon;
    const float *attention_norm, *mlp_norm;
    const float *head_norms;  // (heads + key_heads, head_width), or NULL
    Linear qkv, out, gate_up, down;
} Layer;

// Rows of a window, each the child of the one before. They attend to the start of one path.
typedef struct {
    int row, rows;
    int path, length;  // where the last row's path begins in `paths`, and its nodes
} Chain;

// The nodes of a prefix tree that are being computed, from `first_node` on.
typedef struct {
    int first_node, rows, chain_count;
    const Chain *chains;
    const int32_t *paths;
    const float *cos, *sin;  // (rows, head_width)
} Window;

enum { CHAIN_QUERIES = 48 };  // the most rows in a chain, times the heads that share a key
enum { LIKELY = 16 };         // tokens that `split_likely` picks

void use_openmp(void *gomp_parallel, void *omp_get_max_threads);

void pack(const Product *product, int first_row, int rows, const float *weights);
void transpose(const float *in, int rows, int columns, float scale, float *out);
size_t product_scratch(const Product *product, int rows);  // in floats, like the two below
void multiply(const Product *product, int rows, const float *x, float *y, float *scratch);

size_t layer_kept(const Layer *layer, int rows);
size_t layer_scratch(const Layer *layer, int rows, bool backward);
// `cache` is (nodes, 2, key_heads, head_width) in float16. The window's own nodes are written.
void layer_forward(const Layer *layer, const Window *window, const float *x, float *y,
                   void *cache, float *kept, float *scratch);
// For a window that is the whole tree. It also writes each adapter's gradients.
void layer_backward(const Layer *layer, const Window *window, const float *x, const float *dy,
                    float *dx, void *cache, float *kept, float *scratch);

// Picks each row's likeliest tokens. The others' logits become exp(logit - peak), and theirs 0.
void split_likely(float *logits, int rows, int width, int words, int64_t *likely, float *peaks,
                  float *rest);
