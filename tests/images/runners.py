"""Three ways to run an image kernel: our code and ocloc's in the simulator, and PoCL."""

import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from backend.abi.launch import make_launch
from backend.isa.rules import check_code
from backend.sim.control import USUAL_CHECKS
from backend.sim.run import simulate
from tests.compiler.pocl import for_pocl, require_pocl
from tests.images.cases import ITEMS, OPTIONS, source_for
from tests.piglit.compilers import compile_with_gbetui, compile_with_ocloc


class NotRunError(Exception):
    """The peer lacks what the case needs."""


@cache
def kernels_of(source, compiler, target, simd=None):
    """By name, each with its executable. `compiler` is gbetui, ocloc or newer-ocloc."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "images.cl")
        path.write_text(source)
        program = SimpleNamespace(name=path.name, path=path, source_path=path, options=OPTIONS)
        if compiler == "gbetui":
            return compile_with_gbetui(program, simd, target=target)
        return compile_with_ocloc(program, target, newer=compiler != "ocloc")


def run_kernel(executable, arguments, size=ITEMS, group=None, checks=USUAL_CHECKS):
    """Gives the messages of its findings."""
    launch = make_launch(executable.interface, size, group, arguments, target=executable.target)
    return [each.message for each in simulate(executable, launch, checks=checks).findings]


def in_simulator(case, compiler, target, simd=None, checks=USUAL_CHECKS):
    """What is wrong, if anything is."""
    kernel = kernels_of(source_for(case.type), compiler, target, simd)[case.kernel]
    if kernel.problems:
        return kernel.problems[0]
    arguments, found, expected = case.prepare()
    findings = run_kernel(kernel.executable, arguments, checks=checks)
    return findings[0] if findings else case.mismatch(found, expected)


def broken_rules(executable):
    return [each.message for each in check_code(executable.code, executable.target)]


@cache
def _pocl_kernel(source, name):
    """Each is built alone, since PoCL lacks some of the builtins."""
    import pyopencl as cl

    lines = source.splitlines()
    own = [line for line in lines if not line.startswith("kernel") or f" {name}(" in line]
    try:
        program = cl.Program(require_pocl().context, "\n".join(own))
        return cl.Kernel(program.build([*OPTIONS, "-w"]), name)
    except cl.Error:
        return None


def _refuse_known_faults(case):
    """Where PoCL 3.1 crashes, or plainly contradicts the specification."""
    kind = case.type.kind
    if case.format.type == "half_float" and case.format.channels == 1 and case.kernel != "query":
        raise NotRunError("PoCL takes one half for four")
    if kind == "1d_buffer" and case.kernel == "query":
        raise NotRunError("PoCL lacks a query of this kind, and aborts")
    if kind.is_array and case.sampler and case.sampler.normalized:
        raise NotRunError("PoCL scales an array's layer like a coordinate")


def _excused(case, arguments, found):
    """The elements of a read that PoCL 3.1 gets wrong, while the others are right."""
    excused = np.zeros(found.shape, bool)
    if case.kernel.startswith(("write", "query")):
        return excused
    if case.format.order == "R":  # alpha is 0 for integers and at the border, and should be 1
        excused[:, 3] = True
    if case.type.kind.is_array and case.kernel.startswith(("sample", "constant")):
        layers = arguments[2][:, case.type.kind.dimensions]
        excused[layers % 2 == 0.5] = True  # it rounds such a layer up, and not to even
    return excused


def on_pocl(case):
    """As `in_simulator`."""
    import pyopencl as cl

    _refuse_known_faults(case)
    queue = require_pocl()
    arguments, found, expected = case.prepare()
    flags = cl.mem_flags.READ_WRITE
    formats = cl.get_supported_image_formats(queue.context, flags, cl.mem_object_type.IMAGE2D)
    if cl.ImageFormat(*case.format.codes) not in formats:
        raise NotRunError("PoCL lacks the format")
    given = [for_pocl(np.int32(each) if isinstance(each, int) else each) for each in arguments]
    source = source_for(case.type)
    if case.kernel.startswith("constant"):  # PoCL crashes once LLVM has merged two samplers' reads
        source = source.replace("(n == ", f"({arguments[1]} == ")
    kernel = _pocl_kernel(source, case.kernel)
    if kernel is None:
        raise NotRunError("PoCL lacks the builtin")
    kernel(queue, (ITEMS,), None, *given)
    cl.enqueue_copy(queue, arguments[-1], given[-1])
    return case.mismatch(np.where(_excused(case, arguments, found), expected, found), expected)
