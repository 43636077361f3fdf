// Powers, the cube root and hypot.
// Types: float double

#include "exponentials.h"

// |x|^y where x is zero, infinite or NaN. `is_inverse` says that y is negative.
HELPER real extreme_power(real x, bool is_inverse) {
    return is_nan(x) ? x : (x == 0) == is_inverse ? INFINITY : 0;
}

// |x|^y, for y other than 0.
HELPER real magnitude_power(real x, real y) {
    // So large a y already gives 0 or infinity, and its products cannot overflow.
    real huge = power_of_two(BITS + 16);
    real usual = exp2_of_product(within(y, -huge, huge), fine_log2(x), 0);
    return is_finite_nonzero(x) | is_nan(y) ? usual : extreme_power(x, y < 0);
}

BUILTIN real pow(real x, real y) {
    bool is_whole = trunc(y) == y, is_odd = is_whole & (trunc(0.5 * y) != 0.5 * y);
    real magnitude = magnitude_power(x, y);
    real result = is_odd ? copysign(magnitude, x) : magnitude;
    result = (x < 0) & is_finite(x) & !is_whole ? NAN : result;
    return (x == 1) | (y == 0) ? 1 : result;
}

BUILTIN real powr(real x, real y) {
    real magnitude = magnitude_power(x, y);
    real result = y != 0 ? magnitude : is_finite_nonzero(x) ? 1 : NAN;
    return (x < 0) | ((x == 1) & is_infinite(y)) ? NAN : result;
}

// A float cannot hold every int.
HELPER pair as_pair(int n) { return exact_sum(n & ~0xff, n & 0xff); }

// |x|^exponent, with the sign that an odd n leaves it.
HELPER real whole_power(real x, pair exponent, int n) {
    real usual = exp2_of_product(1, multiply(fine_log2(x), exponent), 0);
    real magnitude = is_finite_nonzero(x) ? usual : extreme_power(x, n < 0);
    return n & 1 ? copysign(magnitude, x) : magnitude;
}

BUILTIN real pown(real x, int n) {
    real result = whole_power(x, as_pair(n), n);
    return n == 0 ? 1 : result;
}

BUILTIN real rootn(real x, int n) {
    real result = whole_power(x, divide(1, as_pair(n)), n);
    return (n == 0) | ((x < 0) & !(n & 1)) ? NAN : result;
}

BUILTIN real cbrt(real x) {
    factors f = factorised(x, 1);
    int third = convert_int_rte(f.exponent * (1 / 3.0f));
    real cube = f.mantissa * power_of_two(f.exponent - 3 * third);
    real y = native_exp2(native_log2((float)cube) * (1 / 3.0f));
    // Each of Newton's steps doubles the bits that are right.
#pragma unroll
    for (int step = 0; step < BITS / 32; step++) {
        pair square = exact_product(y, y);
        real excess = fma(square.low, y, fma(square.high, y, -cube));
        y = fma(-excess, native_recip((float)(3 * square.high)), y);
    }
    return is_finite_nonzero(x) ? copysign(y * power_of_two(third), x) : x;
}

BUILTIN real hypot(real x, real y) {
    real larger = fmax(fabs(x), fabs(y));
    int exponent = clamp(stored_exponent(larger), MIN_EXPONENT, -MIN_EXPONENT);
    real a = x * power_of_two(-exponent), b = y * power_of_two(-exponent);
    real result = root(fma(a, a, b * b)) * power_of_two(exponent);
    return is_infinite(larger) ? larger : result;
}
