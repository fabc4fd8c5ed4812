// Attention over a prefix tree. A chain of rows reads its path's keys and values where they lie in
// the cache, a block at a time, with a running softmax (Dao et al. 2022). So there is no mask.

enum { KEYS = 64 };  // in a block
// Tasks that share a key head in the backward pass. Each sums its own gradient of the cache.
enum { PARTS = 4 };

typedef struct {
    const Layer *layer;
    const Window *window;
    const float *qkv;
    _Float16 *cache;
    float *mixed;    // (rows, heads, head_width)
    float *softmax;  // (rows, heads, 2): the largest score, and 1 over the sum
    // For the backward pass.
    const float *dmixed;
    float *dqkv;
    float *dcache;  // (key_heads, PARTS, rows, 2, head_width)
} Attention;

// Where a head lies in `qkv`. Key heads follow the query heads, and value heads those.
INLINE ptrdiff_t head_at(const Layer *layer, ptrdiff_t row, int head) {
    return (row * (layer->heads + 2 * layer->key_heads) + head) * layer->head_width;
}

// A query or key as attention sees it: normalised if the model does that, and turned by position.
static void turn(const Attention *job, int row, int head, float scale, float *out) {
    const Layer *layer = job->layer;
    int width = layer->head_width, half = width / 2;
    const float *x = job->qkv + head_at(layer, row, head);
    const float *cos = job->window->cos + row * width, *sin = job->window->sin + row * width;
    if (layer->head_norms) {
        normalise(x, layer->head_norms + head * width, width, layer->epsilon, out);
        x = out;
    }
    for (int k = 0; k < half; k += LANES) {
        floats a = AT(x + k) * scale, b = AT(x + half + k) * scale;
        AT(out + k) = a * AT(cos + k) - b * AT(sin + k);
        AT(out + half + k) = b * AT(cos + k) + a * AT(sin + k);
    }
}

static void turn_backward(const Attention *job, int row, int head, float scale, const float *dout) {
    const Layer *layer = job->layer;
    int width = layer->head_width, half = width / 2;
    float *dx = job->dqkv + head_at(layer, row, head);
    const float *cos = job->window->cos + row * width, *sin = job->window->sin + row * width;
    for (int k = 0; k < half; k += LANES) {
        floats a = AT(dout + k) * scale, b = AT(dout + half + k) * scale;
        AT(dx + k) = a * AT(cos + k) + b * AT(sin + k);
        AT(dx + half + k) = b * AT(cos + k) - a * AT(sin + k);
    }
    if (layer->head_norms)
        normalise_backward(job->qkv + head_at(layer, row, head), layer->head_norms + head * width,
                           width, layer->epsilon, dx, NULL, dx);
}

// `slot` is a key head, or a value head after those.
INLINE _Float16 *cached(const Attention *job, ptrdiff_t node, int slot) {
    return job->cache + (node * 2 * job->layer->key_heads + slot) * job->layer->head_width;
}

static void store_rows(const void *given, int task) {
    const Attention *job = given;
    const Layer *layer = job->layer;
    float key[layer->head_width];
    FOR_ROWS(row, task, job->window->rows)
        for (int slot = 0; slot < 2 * layer->key_heads; slot++) {
            const float *x = job->qkv + head_at(layer, row, layer->heads + slot);
            if (slot < layer->key_heads) turn(job, row, layer->heads + slot, 1, key), x = key;
            _Float16 *to = cached(job, job->window->first_node + row, slot);
            for (int k = 0; k < layer->head_width; k += LANES)
                *(halves *)(to + k) = __builtin_convertvector(AT(x + k), halves);
        }
}

// A block of a path's keys or values, in float32. `more` nodes follow it, and are fetched.
static void widen(const Attention *job, const int32_t *nodes, int count, int more, int slot,
                  float *out) {
    int width = job->layer->head_width;
    for (int at = 0; at < count; at++, out += width) {
        const _Float16 *x = cached(job, nodes[at], slot);
        const _Float16 *next = at < more ? cached(job, nodes[at + count], slot) : x;
        for (int k = 0; k < width; k += 32) {
            __builtin_prefetch(next + k, 0, 2);
            UNROLL for (int lane = k; lane < k + 32; lane += LANES)
                AT(out + lane) = __builtin_convertvector(*(const halves *)(x + lane), floats);
        }
    }
}

// The queries of a chain that share one key head: each row's group, row after row.
typedef struct {
    const Chain *chain;
    int key_head, group, count;
    float scale;
} Queries;

INLINE int row_of_query(Queries queries, int at) { return queries.chain->row + at / queries.group; }

INLINE int head_of_query(Queries queries, int at) {
    return queries.key_head * queries.group + at % queries.group;
}

// Its place among all rows' heads.
INLINE ptrdiff_t place_of_query(const Attention *job, Queries queries, int at) {
    return (ptrdiff_t)row_of_query(queries, at) * job->layer->heads + head_of_query(queries, at);
}

// How much of the chain's path it sees.
INLINE int seen_by(Queries queries, int at) {
    return queries.chain->length - queries.chain->rows + 1 + at / queries.group;
}

static Queries load_queries(const Attention *job, int chain, int key_head, float *out) {
    const Layer *layer = job->layer;
    Queries queries = {job->window->chains + chain, key_head, layer->heads / layer->key_heads};
    queries.count = queries.chain->rows * queries.group;
    queries.scale = 1 / __builtin_elementwise_sqrt((float)layer->head_width);
    for (int at = 0; at < queries.count; at++)
        turn(job, row_of_query(queries, at), head_of_query(queries, at), queries.scale,
             out + at * layer->head_width);
    return queries;
}

static void attend(const void *given, int task) {
    const Attention *job = given;
    int width = job->layer->head_width, chains = job->window->chain_count;
    _Alignas(64) float query[CHAIN_QUERIES * width], mixed[CHAIN_QUERIES * width];
    _Alignas(64) float block[KEYS * width], scores[CHAIN_QUERIES][KEYS];
    Queries queries = load_queries(job, task % chains, task / chains, query);
    float peaks[CHAIN_QUERIES];
    floats sums[CHAIN_QUERIES];
    for (int at = 0; at < queries.count; at++) peaks[at] = -1e30f, sums[at] = 0;
    clear(mixed, queries.count * width);

    int length = queries.chain->length;
    for (int first = 0; first < length; first += KEYS) {
        const int32_t *nodes = job->window->paths + queries.chain->path + first;
        int keys = MIN(KEYS, length - first), more = length - first - keys;
        widen(job, nodes, keys, more, queries.key_head, block);
        dots(queries.count, keys, width, ROWS(query, width), ROWS(block, width), ROWS(scores, KEYS));
        for (int at = 0; at < queries.count; at++) {
            int seen = seen_by(queries, at) - first;
            floats top = peaks[at];
            for (int k = 0; k < keys; k += LANES) {
                AT(scores[at] + k) = first_lanes(AT(scores[at] + k), seen - k, -1e30f);
                top = larger(top, AT(scores[at] + k));
            }
            float peak = largest(top);
            if (peak > peaks[at] && first) {
                floats fade = exponential(peaks[at] - peak);
                sums[at] *= fade;
                for (int k = 0; k < width; k += LANES) AT(mixed + at * width + k) *= fade;
            }
            peaks[at] = peak;
            for (int k = 0; k < keys; k += LANES)
                sums[at] += AT(scores[at] + k) = exponential(AT(scores[at] + k) - peak);
        }
        widen(job, nodes, keys, more, job->layer->key_heads + queries.key_head, block);
        add_mix(queries.count, width, keys, ROWS(scores, KEYS), ROWS(block, width),
                ROWS(mixed, width));
    }

    for (int at = 0; at < queries.count; at++) {
        ptrdiff_t place = place_of_query(job, queries, at);
        float inverse = 1 / total(sums[at]);
        job->softmax[2 * place] = peaks[at], job->softmax[2 * place + 1] = inverse;
        for (int k = 0; k < width; k += LANES)
            AT(job->mixed + place * width + k) = AT(mixed + at * width + k) * inverse;
    }
}

static void attention_forward(const Attention *job) {
    on_rows(store_rows, job, job->window->rows);
    in_parallel(attend, job, job->layer->key_heads * job->window->chain_count);
}

// Adds `weights` transposed times `x` to the nodes' rows of `sums`.
static void add_to_nodes(const int32_t *nodes, int keys, int queries, int width, Rows weights,
                         const float *x, Rows sums) {
    for (int first = 0, end; first < keys; first = end) {  // a run of nodes that lie side by side
        for (end = first + 1; end < keys && nodes[end] == nodes[end - 1] + 1;) end++;
        add_mix_transposed(end - first, width, queries, from(weights, 0, first), ROWS(x, width),
                           from(sums, nodes[first], 0));
    }
}

// Writes the queries' gradients, and adds the keys' and values' to `dcache`.
static void chain_backward(const Attention *job, int chain, int key_head, Rows dcache) {
    int width = job->layer->head_width;
    _Alignas(64) float query[CHAIN_QUERIES * width], dquery[CHAIN_QUERIES * width];
    _Alignas(64) float dmixed[CHAIN_QUERIES * width], block[KEYS * width];
    _Alignas(64) float shares[CHAIN_QUERIES][KEYS], dscores[CHAIN_QUERIES][KEYS];
    Queries queries = load_queries(job, chain, key_head, query);
    int count = queries.count, length = queries.chain->length;
    float means[CHAIN_QUERIES];  // of the shares' gradients, under the softmax
    clear(dquery, count * width);
    for (int at = 0; at < count; at++) {
        ptrdiff_t place = place_of_query(job, queries, at) * width;
        floats sum = 0;
        for (int k = 0; k < width; k += LANES) {
            AT(dmixed + at * width + k) = AT(job->dmixed + place + k);
            sum += AT(job->dmixed + place + k) * AT(job->mixed + place + k);
        }
        means[at] = total(sum);
    }

    for (int first = 0; first < length; first += KEYS) {
        const int32_t *nodes = job->window->paths + queries.chain->path + first;
        int keys = MIN(KEYS, length - first), more = length - first - keys;
        widen(job, nodes, keys, more, job->layer->key_heads + key_head, block);
        dots(count, keys, width, ROWS(dmixed, width), ROWS(block, width), ROWS(dscores, KEYS));
        widen(job, nodes, keys, more, key_head, block);
        dots(count, keys, width, ROWS(query, width), ROWS(block, width), ROWS(shares, KEYS));
        for (int at = 0; at < count; at++) {
            const float *softmax = job->softmax + 2 * place_of_query(job, queries, at);
            int seen = seen_by(queries, at) - first;
            for (int k = 0; k < keys; k += LANES) {
                floats score = first_lanes(AT(shares[at] + k), seen - k, -1e30f);
                floats share = exponential(score - softmax[0]) * softmax[1];
                AT(shares[at] + k) = share;
                AT(dscores[at] + k) = share * (AT(dscores[at] + k) - means[at]);
            }
        }
        add_mix(count, width, keys, ROWS(dscores, KEYS), ROWS(block, width), ROWS(dquery, width));
        add_to_nodes(nodes, keys, count, width, ROWS(dscores, KEYS), query, dcache);
        add_to_nodes(nodes, keys, count, width, ROWS(shares, KEYS), dmixed, from(dcache, 0, width));
    }

    for (int at = 0; at < count; at++)
        turn_backward(job, row_of_query(queries, at), head_of_query(queries, at), queries.scale,
                      dquery + at * width);
}

INLINE Rows dcache_of(const Attention *job, int key_head, int part) {
    ptrdiff_t stride = 2 * job->layer->head_width;
    return ROWS(job->dcache + (key_head * PARTS + part) * stride * job->window->rows, stride);
}

static void part_backward(const void *given, int task) {
    const Attention *job = given;
    Rows dcache = dcache_of(job, task / PARTS, task % PARTS);
    clear(dcache.at, job->window->rows * dcache.stride);
    for (int chain = task % PARTS; chain < job->window->chain_count; chain += PARTS)
        chain_backward(job, chain, task / PARTS, dcache);
}

static void store_rows_backward(const void *given, int task) {
    const Attention *job = given;
    const Layer *layer = job->layer;
    int width = layer->head_width;
    float sums[2 * width];
    FOR_ROWS(row, task, job->window->rows)
        for (int head = 0; head < layer->key_heads; head++) {
            for (int k = 0; k < 2 * width; k += LANES) {
                floats sum = 0;
                for (int part = 0; part < PARTS; part++)
                    sum += AT(row_of(dcache_of(job, head, part), row) + k);
                AT(sums + k) = sum;
            }
            turn_backward(job, row, layer->heads + head, 1, sums);
            float *dvalue = job->dqkv + head_at(layer, row, layer->heads + layer->key_heads + head);
            __builtin_memcpy(dvalue, sums + width, 4 * width);
        }
}

static void attention_backward(const Attention *job) {
    in_parallel(part_backward, job, job->layer->key_heads * PARTS);
    on_rows(store_rows_backward, job, job->window->rows);
}
