// A decoder layer in int8, forward and backward. It is compiled as one unit, for one processor.
//
// A row's result never depends on the other rows or on the number of threads: each sum is made by
// one task, in a fixed order.

#include <immintrin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels.h"

// Each file uses only those above it.
#include "vectors.h"
#include "threads.h"
#include "floats.h"
#include "int8.h"
#include "linear.h"
#include "norm.h"
#include "attention.h"
#include "layer.h"
#include "softmax.h"
