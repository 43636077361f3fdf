// Division, square roots and remainders.
// Types: float double

#include "arithmetic.h"

// Between 2^-50 and 2^50, nothing overflows or underflows on the way to a quotient.
HELPER bool are_moderate(real a, real b) {
    return max(stored_exponent(a) + 50u, stored_exponent(b) + 50u) < 100;
}

// Stands for all finite numbers of x's sign, where the other operand decides the result.
HELPER float kind_of(real x) { return is_finite_nonzero(x) ? copysign(1, x) : x; }

// Scaling a mantissa by 2^exponent will drop bits from it. Are they exactly one half?
HELPER bool becomes_tie(real mantissa, int exponent) {
    int dropped = MIN_EXPONENT - exponent - stored_exponent(mantissa);
    word bits = (as_word(mantissa) & FRACTION_MASK) + FRACTION_MASK + 1;
    return (dropped > 0) & (dropped <= PRECISION) & (bits << (BITS - dropped) == SIGN_BIT);
}

BUILTIN real __rounded_divide(real a, real b) {
    real dividend = fabs(a), divisor = fabs(b);
    int exponent = 0;
    bool is_extreme = !are_moderate(a, b);
    if (is_extreme) {
        factors x = factorised(a, 1), y = factorised(b, 1);
        dividend = x.mantissa, divisor = y.mantissa, exponent = x.exponent - y.exponent;
    }
    // The exact quotient lies between these two. The smaller remainder tells which is nearer.
    real first = quotient(dividend, divisor), rest = fma(-first, divisor, dividend);
    real second = as_real(as_word(first) + (rest > 0 ? 1 : -1));
    bool is_second = fabs(fma(-second, divisor, dividend)) < fabs(rest);
    real result = is_second ? second : first;
    if (is_extreme) {
        // A denormal is rounded again, and must not take an inexact quotient for a tie.
        if ((rest != 0) & becomes_tie(result, exponent))
            result = is_second ? first : second;
        result = scaled(result, clamp(exponent, 2 * MIN_EXPONENT, 2 * MAX_EXPONENT));
        if (!(is_finite_nonzero(a) & is_finite_nonzero(b)))
            result = fabs(native_divide(kind_of(a), kind_of(b)));
    }
    return times_sign(result, as_real(as_word(a) ^ as_word(b)));
}

// x = mantissa * 4^exponent, with the mantissa from 1 up to 4.
HELPER factors factorised_by_four(real x) {
    factors f = factorised(x, 1);
    return (factors){f.mantissa * (f.exponent & 1 ? 2 : 1), f.exponent >> 1};
}

BUILTIN real __rounded_sqrt(real x) {
    factors f = factorised_by_four(x);
    // Tuckerman's test: r is the nearest root exactly if r * below < x <= r * above.
    real guess = root(f.mantissa), ulp = power_of_two(-FRACTION_BITS);
    real above = guess + ulp, below = guess - ulp;
    real nearest = fma(-guess, above, f.mantissa) > 0 ? above : guess;
    nearest = fma(-guess, below, f.mantissa) <= 0 ? below : nearest;
    return is_finite_positive(x) ? nearest * power_of_two(f.exponent) : x < 0 ? NAN : x;
}

#if BITS == 32
// math.fdiv multiplies by 1/b, which overflows or loses bits if b is extreme. So both operands
// are scaled first, by a power of two that undoes about a quarter of b's exponent.
BUILTIN real __divide(real a, real b) {
    real scale = as_real(as_word(0x1p31) - ((as_word(b) & 0x7e000000) >> 2));
    return native_divide(a * scale, b * scale);
}
#else
BUILTIN real __divide(real a, real b) { return __rounded_divide(a, b); }

BUILTIN real sqrt(real x) { return __rounded_sqrt(x); }

BUILTIN real rsqrt(real x) {
    factors f = factorised_by_four(x);
    real guess = rough_reciprocal_root(f.mantissa);
    pair square_root = exact_product(f.mantissa, guess);
    real error = fma(-square_root.low, guess, fma(-square_root.high, guess, 1));
    real result = fma(error, 0.5 * guess, guess) * power_of_two(-f.exponent);
    real special = native_rsqrt(kind_of(x));
    return is_finite_positive(x) ? result : special;
}
#endif

typedef struct {
    real remainder;
    uint quotient;  // its low bits
} division;

// Of |x| by |y|, exactly. It is long division, with digits that leave room for an estimate's error.
HELPER division long_division(real x, real y) {
    if (!(is_finite(x) & (fabs(y) > 0)))
        return (division){NAN, 0};
    if (fabs(x) < fabs(y))
        return (division){fabs(x), 0};
    factors a = factorised(x, 1), b = factorised(y, 1);
    real rest = a.mantissa, inverse = quotient(1, b.mantissa);
    int bits_left = a.exponent - b.exponent;
    uint digits = 0;
#pragma nounroll
    do {
        int step = min(bits_left, min(PRECISION - 5, 29));
        rest *= power_of_two(step);
        int digit = fma(rest, inverse, copysign(0.5, rest));  // so the rest may turn negative
        rest = fma(-(real)digit, b.mantissa, rest);
        digits = (digits << step) + digit;
        bits_left -= step;
    } while (bits_left);
    return (division){scaled(rest < 0 ? rest + b.mantissa : rest, b.exponent), digits - (rest < 0)};
}

BUILTIN real fmod(real x, real y) { return copysign(long_division(x, y).remainder, x); }

BUILTIN real2 remquo(real x, real y) {
    division d = long_division(x, y);
    real beyond = fabs(y) - d.remainder;
    bool rounds_up = (d.remainder > beyond) | ((d.remainder == beyond) & d.quotient);
    real low_bits = (d.quotient + rounds_up) & 127;
    return (real2)(times_sign(rounds_up ? -beyond : d.remainder, x),
                   times_sign(times_sign(low_bits, x), y));
}

BUILTIN real remainder(real x, real y) { return remquo(x, y).x; }
