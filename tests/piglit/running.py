"""Simulates a piglit program's cases, and compares the results with those it expects."""

import numpy as np

from backend.abi.arguments import bytes_of
from backend.abi.images import Image
from backend.abi.launch import Local, make_launch
from backend.abi.signature import ParameterKind
from backend.base.errors import Error
from backend.isa.instruction import instructions_of
from backend.isa.targets import GEN9
from backend.sim.layout import Fusion
from backend.sim.run import Ending, simulate
from tests.piglit.compilers import described
from tests.piglit.corpus import ERRATA
from tests.piglit.ocloc import NotBuiltError

_SPARE_BYTES = 256  # some tests touch bytes just past the size that they declare


def problems_of(program, compile):
    """A line for each thing that is wrong. The file passes if there is none."""
    try:
        kernels = compile(program)
    except NotBuiltError:
        raise
    except Error as error:
        return [described(error)]
    cases = program.cases()
    problems = []
    for name in dict.fromkeys(case.kernel for case in cases):
        found = kernels[name].problems if name in kernels else ["the program has no such kernel"]
        problems += [f"{name}: {problem}" for problem in found]
    for case in cases:
        if case.kernel in kernels and (executable := kernels[case.kernel].executable):
            where = f"{case.kernel} (SIMD{executable.interface.simd}, {case.name!r})"
            found = run_case(program, case, executable)
            fusion = kernels[case.kernel].fusion
            if fusion and not found and can_be_dragged(executable):
                found = [f"fused: {each}" for each in run_case(program, case, executable, fusion)]
            problems += [f"{where}: {each}" for each in found]
    return problems


def can_be_dragged(executable):
    """Whether a run with fused EUs could differ from a plain one."""
    branches = (each for each in instructions_of(executable.code) if each.jip is not None)
    return executable.target.has_fused_eus and any(branches)


def launch_of(case, interface, target=GEN9):
    values = {each.index: _value(each, interface, is_input=False) for each in case.outputs}
    values |= {each.index: _value(each, interface, is_input=True) for each in case.inputs}
    arguments = [values[index] for index in sorted(values)]
    sizes = case.global_size, case.local_size or _free_local_size(case, interface)
    return make_launch(interface, *sizes, arguments, case.global_offset, target=target)


def run_case(program, case, executable, fusion=Fusion.NONE):
    try:
        launch = launch_of(case, executable.interface, executable.target)
        outcome = simulate(executable, launch, fusion=fusion)
    except Error as error:
        return [described(error)]
    problems = [f"{finding.rule}: {finding.message}" for finding in outcome.findings]
    if outcome.ending is not Ending.FINISHED:
        return [*problems, f"ended at the {outcome.ending}"]
    return problems + wrong_outputs(program, case, launch.arguments)


def wrong_outputs(program, case, arguments):
    return [
        problem
        for expected in case.outputs
        if not expected.is_null
        for problem in _differences(program, case, expected, arguments[expected.index])
    ]


def _free_local_size(case, interface):
    """Tests that leave the size open use `local` variables as if each work-item had its own."""
    return (1,) * len(case.global_size) if interface.local_memory else None


def _value(argument, interface, is_input):
    if argument.sampler:
        return argument.sampler
    if image := argument.image:
        data = image.array.view(np.uint8) ^ np.uint8(0 if is_input else 0xA5)
        return image.with_array(data.view(image.array.dtype))
    if not argument.is_buffer:
        return argument.values.tobytes()
    if interface.parameters[argument.index].kind is ParameterKind.LOCAL:
        return Local(argument.values.nbytes)
    if argument.is_null:
        return None
    data = argument.values.reshape(-1).view(np.uint8)
    # An output starts as anything but what is expected of it.
    return np.concatenate([data if is_input else data ^ 0xA5, np.zeros(_SPARE_BYTES, np.uint8)])


def _differences(program, case, expected, buffer):
    if expected.image:
        buffer = bytes_of(buffer.array if isinstance(buffer, Image) else buffer)
    shape, components = expected.values.shape, slice(expected.components)
    wanted = expected.values[:, components]
    got = buffer[: expected.values.nbytes].view(wanted.dtype).reshape(shape)[:, components]
    wrong = ~are_close(got, wanted, expected.tolerance, expected.counts_ulps)
    for erratum in ERRATA:
        is_here = erratum.file == program.path.name and case.name.startswith(erratum.case_prefix)
        if is_here and erratum.argument == expected.index:
            wrong.reshape(case.global_size[0], -1)[erratum.item] = False
    if not wrong.any():
        return []
    row, column = np.argwhere(wrong)[0]
    place = f"[{row}]" + (f".s{column:x}" if expected.components > 1 else "")
    return [
        f"argument {expected.index}{place} is {_shown(got[row, column])}, "
        f"not {_shown(wanted[row, column])}; {wrong.sum()} of {wrong.size} differ"
    ]


def _shown(number):
    return f"{number!s} (0x{number.tobytes()[::-1].hex()})"


def are_close(got, wanted, tolerance, counts_ulps):
    if got.dtype.kind != "f":
        return abs(got.astype(object) - wanted.astype(object)) <= tolerance
    with np.errstate(all="ignore"):
        if counts_ulps:
            distance = abs(_rank(got) - _rank(wanted))
        else:
            distance = abs(got.astype(np.float64) - wanted.astype(np.float64))
        is_near = (got == wanted) | (distance <= tolerance)
    return np.where(np.isnan(got) | np.isnan(wanted), np.isnan(got) & np.isnan(wanted), is_near)


def _rank(floats):
    """How many representable values lie between each float and zero."""
    steps = abs(floats).view(f"u{floats.itemsize}").astype(object)
    return np.where(np.signbit(floats), -steps, steps)
