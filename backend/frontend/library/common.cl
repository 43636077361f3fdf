// The common functions.
// Types: half float double

#include "real.h"

BUILTIN real mix(real x, real y, real share) { return fma(y - x, share, x); }
BUILTIN real step(real edge, real x) { return x < edge ? 0 : 1; }
BUILTIN real sign(real x) { return is_nan(x) ? 0 : x == 0 ? x : copysign(1, x); }

#if BITS > 16
BUILTIN real degrees(real radians) { return radians * 57.295779513082320877; }
BUILTIN real radians(real degrees) { return degrees * 0.017453292519943295769; }

BUILTIN real smoothstep(real start, real end, real x) {
    real t = clamp((x - start) / (end - start), (real)0, (real)1);
    return t * t * fma(-2, t, 3);
}
#endif
