// The softmax over the vocabulary.

typedef struct {
    Rows logits;
    int words;  // the columns after these are padding
    int64_t *likely;
    float *peaks, *rest;
} Split;

static void split_row(const void *given, int row) {
    const Split *job = given;
    float *logits = row_of(job->logits, row), best[LIKELY];  // in falling order
    int64_t *likely = job->likely + row * LIKELY;
    int width = job->logits.stride;
    for (int word = job->words; word < width; word++) logits[word] = -1e30f;
    for (int at = 0; at < LIKELY; at++) best[at] = -1e30f, likely[at] = at;
    for (int first = 0; first < width; first += LANES) {
        if (!__builtin_reduce_or(AT(logits + first) > best[LIKELY - 1])) continue;
        for (int word = first; word < first + LANES; word++) {
            int at = LIKELY - 1;
            if (!(logits[word] > best[at])) continue;
            for (; at && logits[word] > best[at - 1]; at--)
                best[at] = best[at - 1], likely[at] = likely[at - 1];
            best[at] = logits[word], likely[at] = word;
        }
    }
    for (int at = 0; at < LIKELY; at++) logits[likely[at]] = -1e30f;
    floats sum = 0;
    for (int k = 0; k < width; k += LANES)
        sum += AT(logits + k) = exponential(AT(logits + k) - best[0]);
    job->peaks[row] = best[0], job->rest[row] = total(sum);
}

void split_likely(float *logits, int rows, int width, int words, int64_t *likely, float *peaks,
                  float *rest) {
    in_parallel(split_row, &(Split){ROWS(logits, width), words, likely, peaks, rest}, rows);
}
