// The functions that look at a float's parts, and whose results are exact or rounded once.
// A function with a second result returns both, and the compiler stores that one.
// Types: half float double

#include "real.h"

// A whole half would carry the number just below it up to 1. With less, a tie still rounds up.
BUILTIN real round(real x) { return trunc(x + times_sign(as_real(as_word(0.5) - 1), x)); }

BUILTIN real2 fract(real x) {
    real whole = floor(x), below_one = as_real(as_word(1) - 1);
    real special = is_nan(x) ? x : copysign(0, x);
    return (real2)(is_finite_nonzero(x) ? fmin(x - whole, below_one) : special, whole);
}

BUILTIN real2 modf(real x) {
    real whole = trunc(x);
    return (real2)(copysign(is_infinite(x) ? 0 : x - whole, x), whole);
}

BUILTIN real2 frexp(real x) {
    factors f = factorised(x, 0.5);
    return is_finite_nonzero(x) ? (real2)(copysign(f.mantissa, x), f.exponent) : (real2)(x, 0);
}

BUILTIN int ilogb(real x) {
    int exponent = factorised(x, 1).exponent;
    return x == 0 ? FP_ILOGB0 : is_finite(x) ? exponent : FP_ILOGBNAN;
}

BUILTIN real logb(real x) {
    real exponent = factorised(x, 1).exponent;
    return x == 0 ? (real)-INFINITY : is_finite(x) ? exponent : fabs(x);
}

BUILTIN real ldexp(real x, int n) {
    factors f = factorised(x, 1);
    int exponent = clamp(add_sat(f.exponent, n), 2 * MIN_EXPONENT, 2 * MAX_EXPONENT);
    return is_finite_nonzero(x) ? scaled(copysign(f.mantissa, x), exponent) : x;
}

BUILTIN real nextafter(real x, real towards) {
    real next = as_real(as_word(x) + ((x < towards) == (x > 0) ? 1 : -1));
    next = x == 0 ? copysign(as_real(1), towards) : next;
    return is_nan(x) | is_nan(towards) ? (real)NAN : x == towards ? towards : next;
}

BUILTIN real fdim(real x, real y) { return x <= y ? 0 : x - y; }

BUILTIN real maxmag(real x, real y) {
    return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y);
}

BUILTIN real minmag(real x, real y) {
    return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y);
}

// LLVM's minimum and maximum, in which a NaN wins and -0 is less than 0.
BUILTIN real __minimum(real x, real y) {
    real least = x == y ? as_real(as_word(x) | as_word(y)) : fmin(x, y);
    return is_nan(x) | is_nan(y) ? (real)NAN : least;
}

BUILTIN real __maximum(real x, real y) { return -__minimum(-x, -y); }
