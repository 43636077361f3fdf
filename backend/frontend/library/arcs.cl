// The inverses of sine, cosine and tangent, in radians and in half turns.
// Types: float double

#include "arithmetic.h"

HELPER real less(pair whole, real part) { return whole.high + (whole.low - part); }

// asin(|x|) up to 1/2. Beyond, where that is steep, half of acos(|x|).
HELPER real small_arc(real x) {
    real a = fabs(x), folded = fma(-0.5, a, 0.5), folded_root = root(folded);
    real square = a > 0.5 ? folded : a * a, sine = a > 0.5 ? folded_root : a;
    return a > 1 ? NAN : fma(sine * square, polynomial(ASIN_TAIL, square), sine);
}

BUILTIN real asin(real x) {
    real arc = small_arc(x);
    return copysign(fabs(x) > 0.5 ? less(HALF_PI, 2 * arc) : arc, x);
}

BUILTIN real acos(real x) {
    real arc = small_arc(x), steep = x > 0 ? 2 * arc : less(PI, 2 * arc);
    return fabs(x) > 0.5 ? steep : less(HALF_PI, copysign(arc, x));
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
