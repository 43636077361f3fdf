// The integer functions that are more than an instruction.
// Types: char uchar short ushort int uint long ulong

#include "library.h"

BUILTIN word abs_diff(T x, T y) { return (word)max(x, y) - (word)min(x, y); }

#if BITS < 32
BUILTIN T hadd(T x, T y) { return (x + y) >> 1; }
BUILTIN T rhadd(T x, T y) { return (x + y + 1) >> 1; }
#else
// The bits that both have count in full, and the others half. So nothing overflows.
BUILTIN T hadd(T x, T y) { return (x & y) + ((x ^ y) >> 1); }
BUILTIN T rhadd(T x, T y) { return (x | y) - ((x ^ y) >> 1); }
#endif

BUILTIN T mad_hi(T a, T b, T c) { return (word)mul_hi(a, b) + (word)c; }

#if BITS == 32
// The multiplier takes 16 bits at a time, so there is nothing to gain from 24.
BUILTIN T mul24(T a, T b) { return (uint)a * (uint)b; }
BUILTIN T mad24(T a, T b, T c) { return (uint)a * (uint)b + (uint)c; }
#endif

#if BITS < 64
#define JOINED(a, b, c) a##b##c
#define SATURATED(type, x) JOINED(convert_, type, _sat)(x)
#if BITS < 32 && SIGNED
typedef int wide;
#elif BITS < 32
typedef uint wide;
#elif SIGNED
typedef long wide;
#else
typedef ulong wide;
#endif

BUILTIN T mad_sat(T a, T b, T c) { return SATURATED(T, (wide)a * b + c); }
#else
// The exact result has 128 bits. It fits if its high half only extends the low one.
BUILTIN T mad_sat(T a, T b, T c) {
    ulong low = (ulong)a * (ulong)b + (ulong)c;
    T high = mul_hi(a, b) + (low < (ulong)c) - (SIGNED && (long)c < 0);
    if (SIGNED)
        return high == (long)low >> 63 ? low : (high >> 63) ^ LONG_MAX;
    return high ? ULONG_MAX : low;
}
#endif
