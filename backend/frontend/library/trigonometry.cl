// Sine, cosine and tangent, of radians and of half turns.
// Types: float double

#include "arithmetic.h"

// Up to here, three parts of pi/2 are enough.
#define SMALL_ANGLE (BITS == 32 ? 0x1p17 : 0x1p30)

typedef struct {
    real rest;  // in radians, at most about pi/4 either way
    int quarters;
} angle;

// The `index`th word of the bits of 2/pi from `position` on.
HELPER word bits_of_two_over_pi(uint position, int index) {
    constant word *words = TWO_OVER_PI_BITS + position / BITS + index;
    return words[0] << position % BITS | words[1] >> 1 >> ~position % BITS;
}

// Payne and Hanek's method: multiply by 2/pi as integers. Its early bits would add only whole
// turns and its late ones nothing that matters, so three words of it are enough.
HELPER angle reduced_large(real a) {
    word mantissa = (as_word(a) & FRACTION_MASK) + FRACTION_MASK + 1;
    uint position = stored_exponent(a) - FRACTION_BITS + BITS - 2;
    word first = bits_of_two_over_pi(position, 0), second = bits_of_two_over_pi(position, 1);
    word carried = mul_hi(mantissa, bits_of_two_over_pi(position, 2));
    word low = mantissa * second + carried;
    word high = mantissa * first + mul_hi(mantissa, second) + (low < carried);

    // The top two bits count quarter turns.
    word quarters = (high + (SIGN_BIT >> 2)) >> (BITS - 2);
    signed_word fraction = high - (quarters << (BITS - 2));
    real head = fraction;
    real tail = fma((real)low, power_of_two(-BITS), (real)(fraction - (signed_word)head));
    pair rest = multiply(HALF_PI, exact_sum(head, tail));
    real not_finite = a - a;
    return (angle){(rest.high + rest.low) * power_of_two(2 - BITS) + not_finite, quarters};
}

// Of |x|.
HELPER angle reduced(real x) {
    real a = fabs(x);
    if (a >= SMALL_ANGLE)
        return reduced_large(a);
    real shifted = fma(a, 2 * ONE_OVER_PI.high, WHOLE_SHIFT), n = shifted - WHOLE_SHIFT;
    real rest = fma(-n, HALF_PI_THIRD_PART, fma(-n, HALF_PI.low, fma(-n, HALF_PI.high, a)));
    return (angle){rest, as_word(shifted)};
}

// Of |x| * pi.
HELPER angle reduced_half_turns(real x) {
    real a = fabs(x) < power_of_two(PRECISION) ? fabs(x) : x - x;  // from there on, all are even
    real n = rint(2 * a);
    return (angle){rounded_product(PI, fma(-0.5, n, a)), (signed_word)(is_nan(n) ? 0 : n)};
}

HELPER real sine_near_zero(real r) { return odd_series(SIN_TAIL, r); }

HELPER real cosine_near_zero(real r) {
    return fma(r * r, fma(r * r, polynomial(COS_TAIL, r * r), -0.5), 1);
}

HELPER real sine(angle a) {
    real s = sine_near_zero(a.rest), c = cosine_near_zero(a.rest), value = a.quarters & 1 ? c : s;
    return a.quarters & 2 ? -value : value;
}

HELPER real cosine(angle a) { return sine((angle){a.rest, a.quarters + 1u}); }

HELPER real tangent(angle a) {
    real s = sine_near_zero(a.rest), c = cosine_near_zero(a.rest);
    return quotient(a.quarters & 1 ? -c : s, a.quarters & 1 ? s : c);
}

BUILTIN real sin(real x) { return times_sign(sine(reduced(x)), x); }
BUILTIN real cos(real x) { return cosine(reduced(x)); }
BUILTIN real tan(real x) { return times_sign(tangent(reduced(x)), x); }

BUILTIN real2 sincos(real x) {
    angle a = reduced(x);
    return (real2)(times_sign(sine(a), x), cosine(a));
}

// Adding 0 turns -0 into 0, as the specification asks.
BUILTIN real sinpi(real x) { return times_sign(sine(reduced_half_turns(x)) + 0, x); }
BUILTIN real cospi(real x) { return cosine(reduced_half_turns(x)) + 0; }

BUILTIN real tanpi(real x) {
    angle a = reduced_half_turns(x);
    real usual = tangent(a), on_axis = a.quarters & 1 ? INFINITY : 0;
    return times_sign(a.rest != 0 ? usual : a.quarters & 2 ? -on_axis : on_axis, x);
}
