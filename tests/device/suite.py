"""The launches of `make test-gpu`: every sample, and every case of piglit's programs."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from backend.device.aliases import with_copied_buffers
from backend.sim.control import RunControl
from gbetui.document.opening import open_file
from gbetui.document.samples import samples
from gbetui.document.settings import Settings
from gbetui.run.device.rehearsal import Rehearsal, prepare_rehearsal
from gbetui.run.execution import code_to_run, execute
from gbetui.run.request import NO_FILE, Request
from tests.piglit.running import launch_of, wrong_outputs

_VARIANTS = {
    "SIMD8": Settings(simd=8),
    "SIMD16": Settings(simd=16),
    "A64": Settings(addressing="a64"),
}

_opened = lru_cache(maxsize=1)(open_file)


class Trial(NamedTuple):
    name: str
    rehearse: Callable  # gives the document and the rehearsal
    judge: Callable | None = None  # lists where buffers, by parameter, miss known values


def sample_trials():
    for sample in samples():
        for variant, settings in _VARIANTS.items():
            document = _opened(str(sample.path), settings)
            for unit in document.select(None):
                name = f"{sample.path.name} {unit.name} {variant}"
                yield Trial(name, partial(_rehearse_sample, document, unit))


def piglit_trials(program):
    for case in program.cases():
        name = f"{program.name} {case.kernel} {case.name!r}"
        judge = partial(wrong_outputs, program, case)
        yield Trial(name, partial(_rehearse_case, program, case), judge)


def _rehearse_sample(document, unit):
    return document, prepare_rehearsal(unit, Request(file=NO_FILE), RunControl())()


def _rehearse_case(program, case):
    document = _opened(str(program.source_path), Settings(tuple(program.options)))
    unit = document.unit(case.kernel)
    code = code_to_run(unit, "binary")
    launch = launch_of(case, code.interface)
    simulated = with_copied_buffers(launch)
    result = execute(unit, code, simulated, None, None, RunControl())
    return document, Rehearsal(unit, launch, result, simulated)
