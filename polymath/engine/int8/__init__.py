"""The decoder in int8 on x86, as compiled code. `kernels/kernels.h` lists what it offers."""
