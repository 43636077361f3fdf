"""Compiles a line of OpenCL C and runs it over numpy arrays, through the encoded bytes."""

import numpy as np

from backend.encode.decoder import through_bytes
from backend.isa.rules import check_code
from backend.isa.targets import GEN9
from backend.pipeline import CompileOptions, compile_source
from tests.sim.harness import run_cleanly

TYPES = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "half": np.float16,
    "float": np.float32,
    "double": np.float64,
}
INTEGERS = list(TYPES)[:8]
FLOATS = list(TYPES)[8:]
C_NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}


def build(source, options=(), simd=None):
    """The only kernel of the source. It breaks no rule."""
    program = compile_source(source, "test.cl", CompileOptions(GEN9, options, simd))
    if program.error:
        raise program.error
    (kernel,) = program.kernels.values()
    if kernel.error:
        raise kernel.error
    assert not check_code(kernel.allocated.code, GEN9)
    return kernel


def run(source, global_size, local_size, *args, options=(), simd=None):
    run_cleanly(
        through_bytes(build(source, options, simd).allocated), global_size, local_size, *args
    )


def evaluate(expressions, options=(), simd=None, **inputs):
    """`expressions` maps each to its C type. An input with two axes is an array of vectors."""
    count = len(next(iter(inputs.values())))
    parameters, lines, outputs = [], [], []
    for name, array in inputs.items():
        type, width = C_NAMES[array.dtype], array.shape[1] if array.ndim > 1 else ""
        parameters.append(f"global {type} *{name}_")
        load = f"vload{width}(i, {name}_)" if width else f"{name}_[i]"
        lines.append(f"{type}{width} {name} = {load};")
    for n, (expression, full_type) in enumerate(expressions.items()):
        type = full_type.rstrip("0123456789")
        width = full_type.removeprefix(type)
        parameters.append(f"global {type} *out{n}")
        lines.append(
            f"vstore{width}({expression}, i, out{n});" if width else f"out{n}[i] = {expression};"
        )
        outputs.append(np.zeros((count, int(width)) if width else count, TYPES[type]))
    body = "\n".join(["size_t i = get_global_id(0);", *lines])
    source = f"kernel void test({', '.join(parameters)}) {{\n{body}\n}}"
    arrays = map(np.ascontiguousarray, inputs.values())
    run(source, count, None, *arrays, *outputs, options=options, simd=simd)
    return dict(zip(expressions, outputs, strict=True))


def evaluate_one(expression, type, options=(), simd=None, **inputs):
    return evaluate({expression: type}, options, simd, **inputs)[expression]


def random_bits(rng, type, shape):
    """Every bit pattern is as likely as any other."""
    dtype = np.dtype(TYPES[type])
    return (
        np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape).copy()
    )


def assert_same(actual, expected, *inputs):
    """Bit for bit, but that any NaN equals any other."""
    expected = np.asarray(expected, actual.dtype)
    bits = f"u{actual.dtype.itemsize}"
    differs = (actual.view(bits) != expected.view(bits)) & ~(np.isnan(actual) & np.isnan(expected))
    wrong = np.argwhere(differs)[:5]
    assert not len(wrong), [
        [each[tuple(at)] for each in (*inputs, actual, expected)] for at in wrong
    ]
