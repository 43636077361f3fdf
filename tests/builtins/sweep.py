"""The worst error of each math function against mpmath: `python -m tests.builtins.sweep`."""

import contextlib
import functools
import re
import sys
from unittest import mock

import click
import numpy as np
from mpmath import mp, mpf

from backend.isa.opcodes import MathFunction
from backend.sim.predecode.floats import FLOAT_OPCODES
from backend.sim.routines import F64
from tests.builtins.references import FUNCTIONS
from tests.builtins.running import FLOATS, TYPES, evaluate_one, random_bits

_WORKING_BITS = 120
_ROUGHNESS = 2.0**-24


def probes(rng, type, interval, count):
    """A quarter each: any bits, the interval, the interval shrunk, and near its whole numbers."""
    quarter, dtype = count // 4, TYPES[type]
    spread = [rng.uniform(*interval, quarter) for _ in range(3)]
    spread[1] *= 2 ** rng.uniform(-12, 0, quarter)
    if type == "int":
        return rng.permutation(np.concatenate([random_bits(rng, type, quarter), *spread])).astype(
            dtype
        )
    nearness = rng.choice([-1, 1], quarter) * 2 ** rng.uniform(-np.finfo(dtype).nmant, 0, quarter)
    spread[2] = np.rint(spread[2]) + nearness
    values = np.concatenate([random_bits(rng, type, quarter), *(s.astype(dtype) for s in spread)])
    return rng.permutation(np.where(np.isfinite(values), values, dtype(1)))


@functools.cache
def hard_angles(type):
    """The numbers nearest to multiples of pi/2, by continued fractions, at every exponent."""
    info, angles = np.finfo(TYPES[type]), []
    with mp.workprec(info.maxexp + 400):
        for exponent in range(-info.nmant, info.maxexp - info.nmant):
            rest, earlier, mantissa = mp.frac(mp.ldexp(2 / mp.pi, exponent)), 0, 1
            while (following := int(1 / rest) * mantissa + earlier) < 2 << info.nmant:
                rest, earlier, mantissa = mp.frac(1 / rest), mantissa, following
            angles.append(float(mp.ldexp(mantissa, exponent)))
    return np.array(angles, TYPES[type])


def ulp_error(actual, exact, info):
    """Infinity stands for the first power of two past the largest number, and all beyond."""
    if np.isnan(actual):
        return np.inf
    beyond = mp.ldexp(1, info.maxexp)
    actual, exact = (max(min(x, beyond), -beyond) for x in (mpf(float(actual)), exact))
    exponent = (
        min(max(mp.frexp(exact)[1] - 1, info.minexp), info.maxexp - 1) if exact else info.minexp
    )
    return float(mp.ldexp(abs(actual - exact), info.nmant - exponent))


@contextlib.contextmanager
def rough_math_unit(sign):
    """The simulator rounds correctly. This is off by up to an ULP more, as silicon may be."""

    def roughened(function):
        exact = FLOAT_OPCODES[function]

        def compute(floats):
            apply, one = floats.lanes.apply, floats.constant(1, F64)
            error = floats.constant(sign * _ROUGHNESS, F64)
            if function is MathFunction.EXP:  # whole powers of two stay exact
                x = floats.resize(floats.load(floats.lanes.instruction.sources[0]), F64)
                is_fraction = apply(
                    "ceil",
                    apply("fadd", x, apply("fmul", apply("floor", x), floats.constant(-1, F64))),
                )
                error = apply("fmul", error, apply("fmin", is_fraction, one))
            return apply("fmul", floats.resize(exact(floats), F64), apply("fadd", one, error))

        return compute

    functions = (MathFunction[name] for name in ("INV", "FDIV", "SQT", "RSQT", "LOG", "EXP"))
    with mock.patch.dict(FLOAT_OPCODES, {each: roughened(each) for each in functions}):
        yield


def worst_error(expression, type, count, roughness=(0,)):
    """For each roughness of the math unit (-1, 0 or 1): the error in ULP, and the arguments."""
    function, rng = FUNCTIONS[expression], np.random.default_rng(5)
    names = re.findall(r"\b[xyn]\b", expression)
    inputs = {
        name: probes(rng, "int" if name == "n" else type, interval, count)
        for name, interval in zip(names, function.ranges, strict=True)
    }
    if expression in ("sin(x)", "cos(x)", "tan(x)"):
        inputs["x"] = np.concatenate([inputs["x"], hard_angles(type)])
    rows, info, worst = list(zip(*inputs.values(), strict=True)), np.finfo(TYPES[type]), []
    with mp.workprec(_WORKING_BITS):
        exact = [function.exact(*(mpf(float(x)) for x in row)) for row in rows]
        real = [k for k, value in enumerate(exact) if isinstance(value, mpf)]
        for sign in roughness:
            with rough_math_unit(sign) if sign else contextlib.nullcontext():
                results = evaluate_one(expression, type, **inputs)
            worst.append(max((ulp_error(results[k], exact[k], info), rows[k]) for k in real))
    return worst


def limit_of(expression, type):
    return FUNCTIONS[expression].limits[FLOATS.index(type)]


@click.command()
@click.option(
    "--points", type=click.IntRange(16), default=20_000, help="For each function and type."
)
@click.argument("filters", nargs=-1)
def main(points, filters):
    """Print a Markdown table for the functions that contain one of the FILTERS, or for all."""
    print("| Function | half | limit | float | rough | limit | double | rough | limit |")
    print("|---" * 9 + "|")
    failed = False
    for expression in FUNCTIONS:
        if filters and not any(text in expression for text in filters):
            continue
        cells = []
        for type in FLOATS:
            exact, *rough = worst_error(
                expression, type, points, (0,) if type == "half" else (0, -1, 1)
            )
            worst, limit = [exact, max(rough)] if rough else [exact], limit_of(expression, type)
            cells += [*(f"{error:.2f}" for error, _ in worst), str(limit or "none")]
            if limit and max(worst)[0] > limit:
                print(f"{expression} of {type} is too far off: {max(worst)}", file=sys.stderr)
                failed = True
        print(f"| `{expression}` | {' | '.join(cells)} |", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
