"""Each math function's exact value by mpmath, its limit in ULP, and where to probe it."""

from typing import NamedTuple

from mpmath import mp, mpf


class Function(NamedTuple):
    exact: object  # gives None, or a complex number, where the result is a NaN or a pole
    limits: tuple  # for half, float and double; 0.5 is correctly rounded, None is unspecified
    ranges: tuple = ((-4, 4),)  # probed evenly, besides all exponents; one for each argument


def _inverse_tangent_2(y, x):
    return mp.atan2(y, x) if y else None  # mpmath has no signed zero


def _power(x, y):
    if not x or (x < 0 and y != int(y)):
        return None
    sign = -1 if x < 0 and int(y) % 2 else 1
    return sign * _exp(y * mp.log(abs(x)))


def _root(x, n):
    return mp.sign(x) * abs(x) ** (1 / n) if x and n and (x > 0 or n % 2) else None


def _bounded(x, limit):
    """Past the limit the result has long been 0, infinite or constant, and mpmath is slow."""
    return max(min(x, mpf(limit)), mpf(-limit))


def _exp(x):
    return mp.exp(_bounded(x, 2000))


def _is_pole(x):
    return x <= 0 and x == int(x)


def _gamma(x):
    return None if _is_pole(x) else mp.gamma(min(x, mpf(200)))


def _tanpi(x):
    return mp.sinpi(x) / mp.cospi(x) if mp.cospi(x) else None


_UNIT, _PLANE, _EXPONENTS = ((-1, 1),), ((-4, 4), (-4, 4)), ((-1100, 1100),)

FUNCTIONS = {
    "x / y": Function(lambda x, y: x / y if y else None, (0.5, 2.5, 0.5), _PLANE),
    "1 / x": Function(lambda x: 1 / x if x else None, (0.5, 2.5, 0.5)),
    "acos(x)": Function(mp.acos, (2, 4, 4), _UNIT),
    "acosh(x)": Function(mp.acosh, (2, 4, 4), ((1, 3),)),
    "acospi(x)": Function(lambda x: mp.acos(x) / mp.pi, (2, 5, 5), _UNIT),
    "asin(x)": Function(mp.asin, (2, 4, 4), _UNIT),
    "asinh(x)": Function(mp.asinh, (2, 4, 4)),
    "asinpi(x)": Function(lambda x: mp.asin(x) / mp.pi, (2, 5, 5), _UNIT),
    "atan(x)": Function(mp.atan, (2, 5, 5)),
    "atan2(x, y)": Function(_inverse_tangent_2, (2, 6, 6), _PLANE),
    "atan2pi(x, y)": Function(
        lambda y, x: mp.atan2(y, x) / mp.pi if y else None, (2, 6, 6), _PLANE
    ),
    "atanh(x)": Function(mp.atanh, (2, 5, 5), _UNIT),
    "atanpi(x)": Function(lambda x: mp.atan(x) / mp.pi, (2, 5, 5)),
    "cbrt(x)": Function(lambda x: mp.sign(x) * mp.cbrt(abs(x)), (2, 2, 2)),
    "cos(x)": Function(mp.cos, (2, 4, 4), ((-100, 100),)),
    "cosh(x)": Function(lambda x: mp.cosh(_bounded(x, 2000)), (2, 4, 4), _EXPONENTS),
    "cospi(x)": Function(mp.cospi, (2, 4, 4)),
    "degrees(x)": Function(mp.degrees, (2, 2, 2)),
    "erf(x)": Function(lambda x: mp.erf(_bounded(x, 40)), (4, 16, 16)),
    "erfc(x)": Function(lambda x: mp.erfc(_bounded(x, 40)), (4, 16, 16), ((-4, 28),)),
    "exp(x)": Function(_exp, (2, 3, 3), _EXPONENTS),
    "exp10(x)": Function(lambda x: _exp(x * mp.ln10), (2, 3, 3), ((-330, 330),)),
    "exp2(x)": Function(lambda x: _exp(x * mp.ln2), (2, 3, 3), _EXPONENTS),
    "expm1(x)": Function(lambda x: mp.expm1(_bounded(x, 2000)), (2, 3, 3), _EXPONENTS),
    "hypot(x, y)": Function(mp.hypot, (2, 4, 4), _PLANE),
    "lgamma(fabs(x))": Function(
        lambda x: mp.loggamma(abs(x)) if x else None, (None,) * 3, ((0, 16),)
    ),
    "log(x)": Function(mp.log, (2, 3, 3), ((0, 4),)),
    "log10(x)": Function(mp.log10, (2, 3, 3), ((0, 4),)),
    "log1p(x)": Function(mp.log1p, (2, 2, 2), ((-1, 4),)),
    "log2(x)": Function(lambda x: mp.log(x, 2), (2, 3, 3), ((0, 4),)),
    "pow(x, y)": Function(_power, (4, 16, 16), ((0, 4), (-2200, 2200))),
    "pown(x, n)": Function(_power, (4, 16, 16), ((-4, 4), (-2200, 2200))),
    "powr(x, y)": Function(
        lambda x, y: _power(x, y) if x > 0 else None, (4, 16, 16), ((0, 4), (-2200, 2200))
    ),
    "radians(x)": Function(mp.radians, (2, 2, 2)),
    "rootn(x, n)": Function(_root, (4, 16, 16), ((-4, 4), (-20, 20))),
    "rsqrt(x)": Function(lambda x: 1 / mp.sqrt(x) if x else None, (1, 2, 2), ((0, 4),)),
    "sin(x)": Function(mp.sin, (2, 4, 4), ((-100, 100),)),
    "sinh(x)": Function(lambda x: mp.sinh(_bounded(x, 2000)), (2, 4, 4), _EXPONENTS),
    "sinpi(x)": Function(mp.sinpi, (2, 4, 4)),
    "sqrt(x)": Function(mp.sqrt, (0.5, 3, 0.5), ((0, 4),)),
    "tan(x)": Function(mp.tan, (2, 5, 5), ((-100, 100),)),
    "tanh(x)": Function(lambda x: mp.tanh(_bounded(x, 2000)), (2, 5, 5)),
    "tanpi(x)": Function(_tanpi, (2, 6, 6)),
    "tgamma(x)": Function(_gamma, (4, 16, 16), ((-190, 190),)),
}
