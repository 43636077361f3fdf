// The hyperbolic functions and their inverses.
// Types: float double

#include "exponentials.h"

// From here on, adding 1 changes nothing.
#define LARGE power_of_two(PRECISION)

// (e^|x| + sign * e^-|x|) / 2. It halves early, as e^|x| overflows before the result does.
HELPER real mean_of_exponentials(real x, real sign) {
    real growing = exp2_of_product(fabs(x), LOG2_E, -1);
    return growing + quotient(0.25 * sign, fmin(growing, LARGE));
}

BUILTIN real cosh(real x) { return mean_of_exponentials(x, 1); }

BUILTIN real sinh(real x) {
    real near_zero = odd_series(SINH_TAIL, x), far = mean_of_exponentials(x, -1);
    return copysign(fabs(x) < 2 ? near_zero : far, x);
}

BUILTIN real tanh(real x) {
    real t = expm1(at_most(2 * fabs(x), PRECISION));
    return copysign(fabs(x) < 1 / LARGE ? x : quotient(t, t + 2), x);
}

// Of a large x, both of these are log(2x).
BUILTIN real asinh(real x) {
    real a = fabs(x), excess = a + quotient(a * a, 1 + root(fma(a, a, 1)));
    real result = log_of_one_plus(a > LARGE ? a : excess, a > LARGE);
    return is_finite(x) ? copysign(result, x) : x;
}

BUILTIN real acosh(real x) {
    real t = x - 1, excess = t + root(fma(t, t, 2 * t));
    real result = log_of_one_plus(x > LARGE ? x : excess, x > LARGE);
    return x < 1 ? NAN : is_finite(x) ? result : x;
}

BUILTIN real atanh(real x) {
    real a = fabs(x), result = 0.5 * log_of_one_plus(2 * a + quotient(2 * a * a, 1 - a), 0);
    return copysign(a < 1 ? result : a == 1 ? INFINITY : NAN, x);
}
