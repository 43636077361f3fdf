// Rounding a double to a whole number. Gen's rndd, rnde, rndu and rndz take only floats.
// Types: double

#include "real.h"

// From 2^52 on every double is whole, so adding that much rounds the fraction away.
HELPER real nearest_whole(real x) {
    real whole = power_of_two(FRACTION_BITS);
    return fabs(x) < whole ? fabs(x) + whole - whole : fabs(x);
}

HELPER real rounded_down(real x) {
    real nearest = copysign(nearest_whole(x), x);
    return nearest - (nearest > x ? 1 : 0);
}

BUILTIN real rint(real x) { return copysign(nearest_whole(x), x); }
BUILTIN real floor(real x) { return rounded_down(x); }
BUILTIN real ceil(real x) { return copysign(rounded_down(-x), x); }
BUILTIN real trunc(real x) { return copysign(rounded_down(fabs(x)), x); }
