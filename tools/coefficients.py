"""Derives the builtin library's constants and polynomials: `python tools/coefficients.py`.

Each polynomial interpolates its function at Chebyshev nodes, which comes within a few bits of the
best fit. Where the error matters far less at one end, it is a weighted least-squares fit instead.
It gets the fewest terms that keep its error below a fraction of an ULP of the result.
"""

import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mpmath import mp, mpf

HEADER = Path(__file__).parents[1] / "backend/frontend/library/coefficients.h"

WORKING_BITS = 400
_PROBES = 200
_SPARE_BITS = 2  # a polynomial may add a quarter of the error of one rounding

Function = Callable[[Any], Any]


class Format(NamedTuple):
    bits: int
    precision: int
    max_exponent: int
    suffix: str


FORMATS = (Format(32, 24, 127, "f"), Format(64, 53, 1023, ""))


class Polynomial(NamedTuple):
    name: str
    meaning: str
    function: Function
    interval: tuple[float, float]
    weight: Function  # the relative error of the result, for each unit of the polynomial's
    is_weighted: bool = False  # the fit heeds the weight


def _odd_tail(name: str, what: str, function: Function, end: float) -> Polynomial:
    def tail(z: Any) -> Any:
        return (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    return Polynomial(name, f"{what}(x) = x + x^3 P(x^2)", tail, (0, end**2), lambda z: z)


def _scaled_erfc(t: Any) -> Any:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (x + 3)


def _polynomials(format: Format) -> list[Polynomial]:
    erfc_end = (format.max_exponent + format.precision) ** 0.5 * 0.84  # beyond it, erfc is 0
    return [
        _odd_tail("SIN_TAIL", "sin", mp.sin, 0.8),
        _odd_tail("SINH_TAIL", "sinh", mp.sinh, 2),
        _odd_tail("ASIN_TAIL", "asin", mp.asin, 0.5),
        _odd_tail("ATAN_TAIL", "atan", mp.atan, 1),
        _odd_tail("ATANH_TAIL", "atanh", mp.atanh, 0.1716),
        Polynomial(
            "ATANH_FINE_TAIL",
            "atanh(x) = x + x^3 / 3 + x^5 P(x^2), with bits to spare for pow",
            lambda z: (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
            (0, 0.1716**2),
            lambda z: z * z * format.max_exponent / 4,
        ),
        Polynomial(
            "COS_TAIL",
            "cos(x) = 1 - x^2 / 2 + x^4 P(x^2)",
            lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
            (0, 0.8**2),
            lambda z: 1.5 * z * z,
        ),
        Polynomial(
            "EXPM1_TAIL",
            "exp(x) - 1 = x + x^2 P(x)",
            lambda x: (mp.expm1(x) - x) / x**2 if x else mpf(0.5),
            (-0.35, 0.35),
            lambda x: 2 * abs(x),
        ),
        Polynomial(
            "EXP2_TAIL",
            "2^x = 1 + x P(x)",
            lambda x: (2**x - 1) / x if x else mp.ln2,
            (-0.501, 0.501),
            lambda x: abs(x) / 2**x,
        ),
        Polynomial(
            "ERF_FACTOR",
            "erf(x) = x P(x^2)",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z),
            (0, 0.75**2),
            lambda _: 1,
        ),
        Polynomial(
            "ERF_EXPONENT",
            "erf(x) = 1 - 2^P(x)",
            lambda x: mp.log(mp.erfc(x), 2),
            (0.75, 4 if format.bits == 32 else 6),  # beyond it, erf is 1
            lambda x: mp.erfc(x) / 4,
            is_weighted=True,
        ),
        Polynomial(
            "ERFC_FACTOR",
            "erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)",
            _scaled_erfc,
            (-0.6, (erfc_end - 3) / (erfc_end + 3)),
            lambda t: 0.25 / _scaled_erfc(t),
        ),
        Polynomial(
            "LGAMMA_FACTOR",
            "lgamma(2 + x) = x P(x)",
            lambda x: mp.loggamma(2 + x) / x if x else 1 - mp.euler,
            (-0.5, 0.5),
            lambda _: 1,
        ),
        Polynomial(
            "STIRLING_TAIL",
            "lgamma(1/x) = (1/x - 1/2) (log(1/x) - 1) + STIRLING_CONSTANT + x P(x^2)",
            lambda z: _stirling_rest(1 / mp.sqrt(z)) / mp.sqrt(z),
            (0, 0.1**2),
            mp.sqrt,
        ),
    ]


def _stirling_constant() -> Any:
    return (mp.log(2 * mp.pi) - 1) / 2


def _stirling_rest(x: Any) -> Any:
    return mp.loggamma(x) - (x - 0.5) * (mp.log(x) - 1) - _stirling_constant()


def _constants() -> dict[str, Any]:
    return {
        "HALF_PI": mp.pi / 2,
        "PI": +mp.pi,
        "ONE_OVER_PI": 1 / mp.pi,
        "LN_2": +mp.ln2,
        "LOG2_E": 1 / mp.ln2,
        "LOG2_10": mp.ln10 / mp.ln2,
        "LOG10_2": mp.ln2 / mp.ln10,
        "LOG10_E": 1 / mp.ln10,
        "ONE_THIRD": mpf(1) / 3,
        "STIRLING_CONSTANT": _stirling_constant(),
    }


def _fit(polynomial: Polynomial, format: Format) -> list[Any]:
    """The coefficients, highest first."""
    low, high = map(mpf, polynomial.interval)
    probes = [low + (high - low) * k / _PROBES for k in range(_PROBES + 1)]
    expected = [(x, polynomial.function(x), polynomial.weight(x)) for x in probes if x]
    for count in range(2, 40):
        rows = 3 * count if polynomial.is_weighted else count
        angles = (mp.pi * (k + mpf(0.5)) / rows for k in range(rows))
        nodes = [(low + high) / 2 + (high - low) / 2 * mp.cos(angle) for angle in angles]
        nodes = [mp.chop(x, 1e-60) for x in nodes]
        powers = mp.matrix([[x**n for n in reversed(range(count))] for x in nodes])
        values = mp.matrix([polynomial.function(x) for x in nodes])
        if polynomial.is_weighted:
            weights = mp.diag([polynomial.weight(x) for x in nodes])
            powers = weights * powers
            values = weights * values
        terms = list(mp.lu_solve(powers, values))  # by least squares, if there are rows to spare
        error = max(abs(_horner(terms, x) - y) * weight for x, y, weight in expected)
        if error < mpf(2) ** -(format.precision + _SPARE_BITS):
            return terms
    raise ValueError(f"{polynomial.name} does not converge")


def _horner(terms: list[Any], x: Any) -> Any:
    total = mpf(0)
    for term in terms:
        total = total * x + term
    return total


def _parts(value: Any, format: Format, count: int) -> list[str]:
    """Literals that add up to the value, each as near to the rest as the format allows."""
    literals = []
    for _ in range(count):
        with mp.workprec(format.precision):
            part = +value
        digits, exponent = float(part).hex().split("p")
        literals.append(f"{digits.rstrip('0').rstrip('.')}p{exponent}{format.suffix}")
        value -= part
    return literals


def _array(type: str, name: str, items: list[str]) -> Iterator[str]:
    yield f"static constant {type} {name}[] = {{"
    yield from textwrap.wrap(", ".join(items), 100, initial_indent="    ", subsequent_indent="    ")
    yield "};"


def _bits_of_two_over_pi(format: Format) -> list[str]:
    """A word of zeros, then enough for four words to be read at the largest exponent."""
    count = (format.bits + format.max_exponent - format.precision) // format.bits + 4
    with mp.workprec(count * format.bits + 64):
        number = int(mp.floor(2 / mp.pi * mpf(2) ** ((count - 1) * format.bits)))
    words = (number >> format.bits * k & (1 << format.bits) - 1 for k in reversed(range(count)))
    return [f"{word:#0{format.bits // 4 + 2}x}" for word in words]


def _section(format: Format) -> Iterator[str]:
    for name, value in _constants().items():
        yield f"#define {name} ((pair){{{', '.join(_parts(value, format, 2))}}})"
    yield f"#define HALF_PI_THIRD_PART {_parts(mp.pi / 2, format, 3)[-1]}"
    yield ""
    yield from _array("word", "TWO_OVER_PI_BITS", _bits_of_two_over_pi(format))
    for polynomial in _polynomials(format):
        terms = [_parts(term, format, 1)[0] for term in _fit(polynomial, format)]
        yield f"// {polynomial.meaning}"
        yield from _array("real", polynomial.name, terms)


def header_text() -> str:
    lines = ["// Written by tools/coefficients.py. A polynomial's highest term comes first."]
    with mp.workprec(WORKING_BITS):
        for format in FORMATS:
            lines += ["", f"#if BITS == {format.bits}", *_section(format), "#endif"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    HEADER.write_text(header_text(), "utf-8")
