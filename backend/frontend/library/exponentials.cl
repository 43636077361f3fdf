// Exponentials and logarithms.
// Types: float double

#include "exponentials.h"

// Both parts of these factors are positive, so an infinite x stays infinite.
BUILTIN real exp(real x) { return exp2_of_product(x, LOG2_E, 0); }
BUILTIN real exp10(real x) { return exp2_of_product(x, LOG2_10, 0); }

#if BITS == 64
BUILTIN real exp2(real x) { return exp2_of_product(within(x, -LARGEST, LARGEST), (pair){1, 0}, 0); }
#endif

BUILTIN real expm1(real x) {
    real bounded = within(x, -PRECISION, (MAX_EXPONENT + 1.25) * LN_2.high);
    real whole = rint((float)(bounded * LOG2_E.high));
    real r = fma(-whole, LN_2.low, fma(-whole, LN_2.high, bounded));
    real near_zero = fma(r * r, polynomial(EXPM1_TAIL, r), r);
    // Half of 2^whole * (near_zero + 1) - 1, since 2^whole itself may overflow.
    real half_power = power_of_two(convert_int(whole) - 1);
    real result = 2 * fma(half_power, near_zero, half_power - 0.5);
    return copysign(whole == 0 ? near_zero : result, x);
}

HELPER logarithm logarithm_of(real x) {
    factors f = factorised_around_one(x);
    return log_near_one(f.exponent, f.mantissa - 1);
}

HELPER real in_other_base(logarithm l, pair of_e) {
    return fma(l.head, of_e.high, fma(l.tail, of_e.high, l.head * of_e.low));
}

// `usual` is the logarithm of x, if that is finite.
HELPER real or_special(real usual, real x) {
    real special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return is_finite_positive(x) ? usual : special;
}

BUILTIN real log(real x) { return or_special(natural(logarithm_of(x)), x); }

BUILTIN real log2(real x) {
    logarithm l = logarithm_of(x);
    return or_special(l.exponent + in_other_base(l, LOG2_E), x);
}

BUILTIN real log10(real x) {
    logarithm l = logarithm_of(x);
    real rest = fma(l.exponent, LOG10_2.low, in_other_base(l, LOG10_E));
    return or_special(fma(l.exponent, LOG10_2.high, rest), x);
}

BUILTIN real log1p(real x) { return or_special(copysign(log_of_one_plus(x, 0), x), 1 + x); }
