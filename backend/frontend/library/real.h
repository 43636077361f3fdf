// The float format T, and taking its values apart. In a file for float, literals are floats.

#include "library.h"

typedef T real;
typedef T real2 __attribute__((ext_vector_type(2)));

#if BITS == 16
#define PRECISION HALF_MANT_DIG
#define LARGEST HALF_MAX
#define SMALLEST_NORMAL HALF_MIN
#define MAX_EXPONENT (HALF_MAX_EXP - 1)
#elif BITS == 32
#define PRECISION FLT_MANT_DIG
#define LARGEST FLT_MAX
#define SMALLEST_NORMAL FLT_MIN
#define MAX_EXPONENT (FLT_MAX_EXP - 1)
#else
#define PRECISION DBL_MANT_DIG
#define LARGEST DBL_MAX
#define SMALLEST_NORMAL DBL_MIN
#define MAX_EXPONENT (DBL_MAX_EXP - 1)
#endif

#define MIN_EXPONENT (1 - MAX_EXPONENT)
#define FRACTION_BITS (PRECISION - 1)
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define SIGN_BIT ((word)1 << (BITS - 1))

#define as_word(x) __builtin_astype((real)(x), word)
#define as_real(x) __builtin_astype((word)(x), real)

// As intrinsics, clang can fold these and move them out of branches.
#define fabs(x) __builtin_elementwise_abs((real)(x))
#define fma(a, b, c) __builtin_elementwise_fma((real)(a), (real)(b), (real)(c))
#define fmin(a, b) __builtin_elementwise_min((real)(a), (real)(b))
#define fmax(a, b) __builtin_elementwise_max((real)(a), (real)(b))
#define copysign(a, b) __builtin_elementwise_copysign((real)(a), (real)(b))

HELPER bool is_nan(real x) { return x != x; }
HELPER bool is_finite(real x) { return fabs(x) <= LARGEST; }
HELPER bool is_infinite(real x) { return fabs(x) > LARGEST; }
HELPER bool is_finite_positive(real x) { return x < x + x; }
HELPER bool is_finite_nonzero(real x) { return is_finite_positive(fabs(x)); }
HELPER bool has_sign(real x) { return (signed_word)as_word(x) < 0; }

// x, negated if `sign` has its sign bit set.
HELPER real times_sign(real x, real sign) {
    return as_real(as_word(x) ^ (as_word(sign) & SIGN_BIT));
}

// Unlike fmin, fmax and clamp, these keep a NaN.
HELPER real at_most(real x, real limit) { return x > limit ? limit : x; }
HELPER real within(real x, real low, real high) { return at_most(x < low ? low : x, high); }

// n is from MIN_EXPONENT to MAX_EXPONENT.
HELPER real power_of_two(int n) { return as_real((word)(n + MAX_EXPONENT) << FRACTION_BITS); }

// Adding this leaves no bits for a fraction, and the nearest whole number in the lowest ones.
#define WHOLE_SHIFT (3 * power_of_two(FRACTION_BITS - 1))

// x * 2^n for x near 1, and n up to twice the exponents' range. Only the second step can round.
HELPER real scaled(real x, int n) { return x * power_of_two(n >> 1) * power_of_two(n - (n >> 1)); }

HELPER int stored_exponent(real x) {
    return ((int)(as_word(x) >> FRACTION_BITS) & (2 * MAX_EXPONENT + 1)) - MAX_EXPONENT;
}

typedef struct {
    real mantissa;
    int exponent;
} factors;

// |x| = mantissa * 2^exponent, with the mantissa from `least` up to twice that.
// x is finite and not zero, and 1/2 <= least <= 1.
HELPER factors factorised(real x, real least) {
    bool is_denormal = fabs(x) < SMALLEST_NORMAL;
    real normal = fabs(x) * (is_denormal ? power_of_two(PRECISION) : 1);
    signed_word above = as_word(normal) - as_word(least);
    int exponent = (int)(above >> FRACTION_BITS) - (is_denormal ? PRECISION : 0);
    return (factors){as_real((above & FRACTION_MASK) + as_word(least)), exponent};
}
