// What a half cannot simply do as a float.
// Types: half

#include "library.h"

// It must be correctly rounded, so a quotient that is a tie between two halves must be exact.
BUILTIN half __divide(half a, half b) {
    float inverse = native_recip((float)b), guess = a * inverse;
    float rest = fma(-guess, (float)b, (float)a);
    return fabs(rest) > 0 ? fma(rest, inverse, guess) : guess;
}
