// The inverses of sine, cosine and tangent, in radians and in half turns.
// Types: float double

#include "arithmetic.h"

HELPER real less(pair whole, real part) { return whole.high + (whole.low - part); }

HELPER real folded(real x) { return 0.5 * (1 - fabs(x)); }
HELPER real root_or_nan(real x) { return root(x) + (x < 0 ? NAN : 0); }

// asin(|x|) up to 1/2. Beyond, where that is steep, half of acos(|x|).
HELPER real small_arc(real x, real folded_root) {
    real square = fmin(x * x, folded(x)), sine = fabs(x) > 0.5 ? folded_root : fabs(x);
    return fma(sine * square, polynomial(ASIN_TAIL, square), sine);
}

BUILTIN real asin(real x) {
    real arc = small_arc(x, root_or_nan(folded(x)));
    return times_sign(fabs(x) > 0.5 ? less(HALF_PI, 2 * arc) : arc, x);
}

// No subtraction magnifies the root's error here, so the math unit's root will do for a float.
BUILTIN real acos(real x) {
    real arc = small_arc(x, BITS == 32 ? native_sqrt((float)folded(x)) : root_or_nan(folded(x)));
    real acute = fabs(x) > 0.5 ? 2 * arc : less(HALF_PI, arc);
    return x < 0 ? less(PI, acute) : acute;
}

BUILTIN real atan(real x) {
    real a = fabs(x), inverse = quotient(1, fmin(a, 0x1p100));
    real ratio = a > 1 ? inverse : a, arc = odd_series(ATAN_TAIL, ratio);
    return copysign(a > 1 ? less(HALF_PI, arc) : arc, x);
}

BUILTIN real atan2(real y, real x) {
    bool is_steep = fabs(y) > fabs(x);
    real ratio = fabs(is_steep ? x : y) / fabs(is_steep ? y : x);
    ratio = fabs(x) != fabs(y) ? ratio : x == 0 ? 0 : 1;  // two zeros or two infinities
    real arc = odd_series(ATAN_TAIL, ratio), shallow = has_sign(x) ? less(PI, arc) : arc;
    return copysign(is_steep ? less(HALF_PI, times_sign(arc, x)) : shallow, y);
}

HELPER real in_half_turns(real radians) {
    return copysign(rounded_product(ONE_OVER_PI, radians), radians);
}

BUILTIN real asinpi(real x) { return in_half_turns(asin(x)); }
BUILTIN real acospi(real x) { return in_half_turns(acos(x)); }
BUILTIN real atanpi(real x) { return in_half_turns(atan(x)); }
BUILTIN real atan2pi(real y, real x) { return in_half_turns(atan2(y, x)); }
