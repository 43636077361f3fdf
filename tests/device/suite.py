"""The launches of `make test-gpu`: every sample, and every case of piglit's programs."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

from backend.isa.targets import GEN9
from gbetui.document.opening import open_file
from gbetui.document.samples import samples
from gbetui.document.settings import Settings
from gbetui.run.code import KernelCode
from gbetui.run.launch import Launch
from gbetui.run.resolve import resolve
from gbetui.run.spec import NO_FILE, LaunchSpec
from tests.piglit.corpus import needs_doubles
from tests.piglit.running import launch_of, wrong_outputs

_opened = lru_cache(maxsize=1)(open_file)


class Case(NamedTuple):
    name: str
    prepare: Callable  # gives the code and the launch
    judge: Callable | None = None  # lists where buffers, by parameter, miss known values


def sample_cases(target=GEN9, every=1):
    """At each width, and with A64 addressing."""
    usual = Settings(target=target.name)
    variants = {f"SIMD{simd}": usual._replace(simd=simd) for simd in target.simd_widths}
    variants["A64"] = usual._replace(addressing="a64")
    for sample, variant in [*product(samples(), variants)][::every]:
        document = _opened(str(sample.path), variants[variant])
        for unit in document.select(None):
            name = f"{sample.path.name} {unit.name} {variant}"
            yield Case(name, partial(_prepare_sample, document, unit))


def piglit_cases(program, target=GEN9):
    if needs_doubles(program) and not target.has_doubles:
        return
    for case in program.cases():
        name = f"{program.name} {case.kernel} {case.name!r}"
        judge = partial(wrong_outputs, program, case)
        yield Case(name, partial(_prepare_case, program, case, target), judge)


def _prepare_sample(document, unit):
    return KernelCode(unit, document), resolve(unit, LaunchSpec(file=NO_FILE))


def _prepare_case(program, case, target):
    document = _opened(str(program.source_path), Settings(tuple(program.options), target.name))
    unit = document.unit(case.kernel)
    return KernelCode(unit, document), Launch(launch_of(case, unit.interface, target))
