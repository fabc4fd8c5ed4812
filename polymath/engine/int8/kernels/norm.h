// RMS normalisation of one row.

INLINE float inverse_size(const float *x, int width, float epsilon) {
    floats squares = 0;
    for (int k = 0; k < width; k += LANES) squares += AT(x + k) * AT(x + k);
    return 1 / __builtin_elementwise_sqrt(total(squares) / width + epsilon);
}

static void normalise(const float *x, const float *weight, int width, float epsilon, float *y) {
    float inverse = inverse_size(x, width, epsilon);
    for (int k = 0; k < width; k += LANES) AT(y + k) = AT(x + k) * inverse * AT(weight + k);
}

// `residual` is added to dx, unless it is NULL. dx may be dy.
static void normalise_backward(const float *x, const float *weight, int width, float epsilon,
                               const float *dy, const float *residual, float *dx) {
    float inverse = inverse_size(x, width, epsilon);
    floats along = 0;
    for (int k = 0; k < width; k += LANES) along += AT(dy + k) * AT(weight + k) * AT(x + k);
    float share = total(along) * inverse * inverse / width;
    for (int k = 0; k < width; k += LANES) {
        floats change = (AT(dy + k) * AT(weight + k) - AT(x + k) * share) * inverse;
        AT(dx + k) = residual ? change + AT(residual + k) : change;
    }
}
