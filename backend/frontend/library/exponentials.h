// The cores of the exponentials and logarithms, which other functions build on.

#include "arithmetic.h"

// 2^(x * factor + offset). The product may be infinite, if the factor's parts agree in sign.
HELPER real exp2_of_product(real x, pair factor, int offset) {
#if BITS == 32
    // Like Intel's compiler, we trust math.exp to be exact for whole numbers.
    real whole = fmin(fmax(trunc(x * factor.high), MIN_EXPONENT - offset), MAX_EXPONENT - offset);
    real rest = fma(x, factor.low, fma(x, factor.high, -whole));
    return native_exp2(rest) * native_exp2(offset ? whole + offset : whole);
#else
    const int limit = MAX_EXPONENT + 2 * PRECISION;
    int whole = convert_int_rte(clamp((float)(x * factor.high), (float)-limit, (float)limit));
    real rest = within(fma(x, factor.low, fma(x, factor.high, -(real)whole)), -1, 1);
    return scaled(fma(rest, polynomial(EXP2_TAIL, rest), 1), whole + offset);
#endif
}

// 2^x, where that is a normal number.
HELPER real moderate_exp2(real x) {
#if BITS == 32
    return native_exp2(x);
#else
    real shifted = x + WHOLE_SHIFT, rest = x - (shifted - WHOLE_SHIFT);
    return fma(rest, polynomial(EXP2_TAIL, rest), 1) * power_of_two(as_word(shifted));
#endif
}

// The natural logarithm of a number is exponent * log(2) + head + tail.
typedef struct {
    real exponent, head, tail;
} logarithm;

// With s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2s is f - sf. So the head is exact.
HELPER logarithm log_near_one(real exponent, real f) {
    real s = quotient(f, 2 + f);
    return (logarithm){exponent, f, s * fma(2 * (s * s), polynomial(ATANH_TAIL, s * s), -f)};
}

HELPER factors factorised_around_one(real x) { return factorised(x, M_SQRT1_2); }

HELPER real natural(logarithm l) {
    return fma(l.exponent, LN_2.high, l.head + fma(l.exponent, LN_2.low, l.tail));
}

// log(1 + x) + doublings * log(2), for a finite x above -1.
HELPER real log_of_one_plus(real x, int doublings) {
    pair sum = exact_sum(fmax(x, 1), fmin(x, 1));
    factors f = factorised_around_one(sum.high);
    logarithm l = log_near_one(f.exponent + doublings, f.exponent ? f.mantissa - 1 : x);
    real lost = sum.low * native_recip((float)sum.high);
    l.tail += f.exponent ? lost : 0;
    return natural(l);
}

// log2(|x|) to some ten bits more than a real holds. x is finite and not zero.
HELPER pair fine_log2(real x) {
    factors f = factorised_around_one(x);
    pair s = divide(f.mantissa - 1, exact_sum(1, f.mantissa)), square = multiply(s, s);
    pair series = add(ONE_THIRD, square.high * polynomial(ATANH_FINE_TAIL, square.high));
    pair atanh = add(s, multiply(multiply(s, square), series));
    return add((real)f.exponent, multiply(atanh, (pair){2 * LOG2_E.high, 2 * LOG2_E.low}));
}
