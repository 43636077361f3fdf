// Quotients, roots, polynomials, and numbers of twice the precision, for float and double.
//
// The math unit only gives the first guess of a quotient or a root, so its last bits do not matter.
// It knows floats alone: a divisor or radicand must lie within float's normal range.

#include "real.h"

// The sum of two reals, of which `low` is far the smaller.
typedef struct {
    real high, low;
} pair;

#include "coefficients.h"

#define polynomial(terms, x) horner(terms, sizeof(terms) / sizeof(real), x)

HELPER real horner(constant real *terms, int count, real x) {
    real total = terms[0];
#pragma unroll
    for (int n = 1; n < count; n++)
        total = fma(total, x, terms[n]);
    return total;
}

#define odd_series(tail, x) fma((x) * ((x) * (x)), polynomial(tail, (x) * (x)), x)

// Right to about 21 bits for a float, and 42 for a double.
HELPER real rough_reciprocal(real x) {
    real guess = native_recip((float)x);
    return BITS == 64 ? fma(fma(-x, guess, 1), guess, guess) : guess;
}

// As exact as rough_reciprocal.
HELPER real rough_reciprocal_root(real x) {
    real guess = native_rsqrt((float)x);
    return BITS == 64 ? fma(fma(-x * guess, guess, 1), 0.5 * guess, guess) : guess;
}

// Hardly more than half an ULP from a / b.
HELPER real quotient(real a, real b) {
    real inverse = rough_reciprocal(b), guess = a * inverse;
    return fma(fma(-guess, b, a), inverse, guess);
}

// Hardly more than half an ULP from the square root. x may also be 0.
HELPER real root(real x) {
    real inverse = rough_reciprocal_root(fmax(x, FLT_MIN)), guess = x * inverse;
    return fma(fma(-guess, guess, x), 0.5 * inverse, guess);
}

HELPER pair exact_product(real a, real b) { return (pair){a * b, fma(a, b, -(a * b))}; }

HELPER pair exact_sum(real larger, real smaller) {
    real sum = larger + smaller;
    return (pair){sum, larger - sum + smaller};
}

HELPER pair add(pair larger, pair smaller) {
    pair sum = exact_sum(larger.high, smaller.high);
    return (pair){sum.high, sum.low + smaller.low + larger.low};
}

HELPER pair add(pair larger, real smaller) {
    pair sum = exact_sum(larger.high, smaller);
    return (pair){sum.high, sum.low + larger.low};
}

HELPER pair add(real larger, pair smaller) {
    pair sum = exact_sum(larger, smaller.high);
    return (pair){sum.high, sum.low + smaller.low};
}

HELPER pair multiply(pair a, real b) {
    pair product = exact_product(a.high, b);
    return (pair){product.high, fma(a.low, b, product.low)};
}

HELPER pair multiply(pair a, pair b) {
    pair product = multiply(a, b.high);
    return (pair){product.high, fma(a.high, b.low, product.low)};
}

HELPER pair divide(real a, pair b) {
    real inverse = rough_reciprocal(b.high), high = quotient(a, b.high);
    return (pair){high, fma(-high, b.low, fma(-high, b.high, a)) * inverse};
}

HELPER real rounded_product(pair a, real b) { return fma(a.high, b, a.low * b); }
