// The native_ functions that take more than one instruction.
// Types: float

#include "library.h"

BUILTIN float native_exp(float x) { return native_exp2(x * M_LOG2E_F); }
BUILTIN float native_exp10(float x) { return native_exp2(x * (M_LN10_F * M_LOG2E_F)); }
BUILTIN float native_log(float x) { return native_log2(x) * M_LN2_F; }
BUILTIN float native_log10(float x) { return native_log2(x) * (M_LN2_F * M_LOG10E_F); }
BUILTIN float native_tan(float x) { return native_divide(native_sin(x), native_cos(x)); }
