// The geometric functions.
// Vector types: float double

#include "real.h"

#define EACH(n) _Pragma("unroll") for (int n = 0; n < WIDTH; n++)
#define AT(v, n) ((real *)&(v))[n]

BUILTIN real dot(vector a, vector b) {
    real total = AT(a, 0) * AT(b, 0);
    EACH(n) if (n) total = fma(AT(a, n), AT(b, n), total);
    return total;
}

#if WIDTH >= 3
BUILTIN vector cross(vector a, vector b) {
    vector result = 0;
    result.xyz = __builtin_elementwise_fma(a.yzx, b.zxy, -(a.zxy * b.yzx));
    return result;
}
#endif

HELPER real largest_magnitude(vector v) {
    real largest = fabs(AT(v, 0));
    EACH(n) if (n) largest = fmax(largest, fabs(AT(v, n)));
    return largest;
}

// Divided by this power of two, no component's square overflows, and not all of them underflow.
HELPER int scale_of(vector v) {
    return clamp(stored_exponent(largest_magnitude(v)), MIN_EXPONENT, -MIN_EXPONENT);
}

BUILTIN real length(vector v) {
    if (WIDTH == 1)
        return fabs(AT(v, 0));
    int scale = scale_of(v);
    v *= power_of_two(-scale);
    return sqrt(dot(v, v)) * power_of_two(scale);
}

BUILTIN real distance(vector a, vector b) { return length(a - b); }

BUILTIN vector normalize(vector v) {
    v *= power_of_two(-scale_of(v));
    if (is_infinite(largest_magnitude(v)))
        EACH(n) AT(v, n) = is_infinite(AT(v, n)) ? copysign(1, AT(v, n)) : 0 * AT(v, n);
    real square = dot(v, v), inverse = rsqrt(square);
    return v * (square == 0 ? 1 : inverse);
}

#if BITS == 32
BUILTIN real fast_length(vector v) { return sqrt(dot(v, v)); }
BUILTIN real fast_distance(vector a, vector b) { return fast_length(a - b); }

BUILTIN vector fast_normalize(vector v) {
    real square = dot(v, v), inverse = rsqrt(square);
    return v * (square == 0 ? 1 : inverse);
}
#endif
