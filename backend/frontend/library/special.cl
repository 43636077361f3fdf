// The error function and the gamma function.
// Types: float double

#include "exponentials.h"

#define ERF_NEAR_ZERO 0.75

HELPER real erf_near_zero(real x) { return x * polynomial(ERF_FACTOR, x * x); }

// erfc(|x|), from ERF_NEAR_ZERO on. The square is kept exact, since exp magnifies its error.
HELPER real erfc_far(real x) {
    real a = at_most(fabs(x), BITS == 32 ? 10.25 : 27.5);  // where the result has become 0
    real factor = quotient(polynomial(ERFC_FACTOR, quotient(a - 3, a + 3)), a + 3);
    return factor * exp2_of_product(-a, multiply(LOG2_E, a), 0);
}

// Beside 1, erfc needs ever fewer bits as it shrinks. So a polynomial can give its exponent.
BUILTIN real erf(real x) {
    real a = fmin(fabs(x), BITS == 32 ? 4 : 6);  // where the result has become 1
    real far = times_sign(1 - moderate_exp2(polynomial(ERF_EXPONENT, a)), x);
    real near_zero = erf_near_zero(x);
    return fabs(x) >= ERF_NEAR_ZERO ? far : near_zero;
}

BUILTIN real erfc(real x) {
    if (fabs(x) < ERF_NEAR_ZERO)
        return 1 - erf_near_zero(x);
    real far = erfc_far(x);
    return x < 0 ? 2 - far : far;
}

// From here on Stirling's series is used, and reflected for a negative argument.
#define STIRLING_START 10

// gamma(x) is e^near_two times `product` from 2.5 on, and divided by it below 1.5.
typedef struct {
    real near_two, product;
} recurrence;

// It steps by ones to the neighbourhood of 2, so small factorials are exact.
HELPER recurrence stepped(real x) {
    int whole = convert_int_rte((float)x), steps = abs(whole - 2);
    real offset = x - whole, product = 1, factor = whole > 2 ? offset + 2 : x;
#pragma nounroll
    for (int step = 0; step < steps; step++)
        product *= factor, factor += 1;
    return (recurrence){offset * polynomial(LGAMMA_FACTOR, offset), product};
}

HELPER real stirling_tail(real a) {
    real inverse = quotient(1, fmin(a, 0x1p50));
    return inverse * polynomial(STIRLING_TAIL, inverse * inverse);
}

HELPER bool is_pole(real x) { return (x <= 0) & (trunc(x) == x); }

// gamma(x) * gamma(-x) is the inverse of this.
HELPER real reflection(real x) { return rounded_product(ONE_OVER_PI, -x * sinpi(x)); }

BUILTIN real tgamma(real x) {
    real result;
    if (fabs(x) < STIRLING_START) {
        recurrence r = stepped(x);
        real near_two = exp(r.near_two);
        result = x > 2 ? near_two * r.product : near_two / r.product;
    } else {
        real a = at_most(fabs(x), 200);
        pair log2_gamma = multiply(add(fine_log2(a), (pair){-LOG2_E.high, -LOG2_E.low}), a - 0.5);
        log2_gamma = add(log2_gamma, multiply(add(STIRLING_CONSTANT, stirling_tail(a)), LOG2_E));
        // In two halves, as 1 / gamma(-x) underflows before the result does.
        real half_way = exp2_of_product(copysign(0.5, x), log2_gamma, 0);
        result = x > 0 ? half_way : half_way * quotient(1, reflection(x));
        result *= half_way;
    }
    return (x != 0) & is_pole(x) ? NAN : result;
}

BUILTIN real lgamma(real x) {
    real a = fabs(x), result, factor = 1;
    if (a < STIRLING_START) {
        recurrence r = stepped(x);
        result = r.near_two, factor = r.product;
    } else {
        result = fma(a - 0.5, log(a) - 1, STIRLING_CONSTANT.high + stirling_tail(a));
        if (x < 0)
            result = -result, factor = reflection(x);
    }
    real correction = log(fabs(factor));
    return is_pole(x) ? INFINITY : result + (x >= 2 ? correction : -correction);
}

BUILTIN real2 lgamma_r(real x) {
    real half_down = 0.5 * floor(x), sign = (x < 0) & (floor(half_down) != half_down) ? -1 : 1;
    return (real2)(lgamma(x), is_pole(x) ? 0 : sign);
}
