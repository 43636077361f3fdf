"""A piglit program's kernels, from either compiler."""

from dataclasses import replace
from typing import NamedTuple

from backend.base.errors import Error
from backend.base.sources import Language, SourceFile
from backend.encode.binaries import read_binary
from backend.encode.decoder import through_bytes
from backend.isa.executable import Executable
from backend.isa.rules import check_code
from backend.isa.targets import GEN9
from backend.sim.layout import Fusion
from tests.piglit.ocloc import ocloc_spirv, ocloc_zebin


class Kernel(NamedTuple):
    executable: Executable | None
    problems: tuple[str, ...] = ()  # why there is no code, or the rules that it breaks
    fusion: Fusion = Fusion.NONE  # it must also be right in this mode, on fused EUs


def compile_with_ocloc(program, target=GEN9, newer=False, fusion=Fusion.NONE):
    return {
        kernel.name: Kernel(None, (str(kernel.unrunnable),))
        if kernel.unrunnable
        else Kernel(kernel.executable, fusion=fusion)
        for kernel in read_binary(ocloc_zebin(program, target, newer), program.path.name)
    }


def compile_with_gbetui(program, simd=None, stage="binary", target=GEN9):
    from backend.pipeline import CompileOptions, compile_source

    text = program.source_path.read_text(encoding="latin-1")
    build = compile_source(
        text, str(program.source_path), CompileOptions(target, program.options, simd)
    )
    return _our_kernels(build, stage)


def compile_through_spirv(program, simd=None, stage="binary", target=GEN9, newer=False):
    """ocloc's front end, and then ours. A driver gives the second half the options too."""
    from backend.pipeline import CompileOptions, compile_linked

    module = SourceFile(
        f"{program.path.stem}.spv", Language.SPIRV, ocloc_spirv(program, target, newer)
    )
    options = [each for each in program.options if each.startswith("-cl-")]
    return _our_kernels(compile_linked([module], CompileOptions(target, options, simd)), stage)


def _our_kernels(build, stage):
    if build.error:
        raise build.error
    return {name: _our_kernel(kernel, stage) for name, kernel in build.kernels.items()}


def _our_kernel(build, stage):
    from backend.bounds.planner import Planner
    from backend.ra.operands import spread

    if stage == "select" and build.selected:
        return Kernel(spread(build.selected))
    if build.error:
        return Kernel(None, (described(build.error),))
    findings = check_code(build.allocated.code, build.allocated.target)
    problems = tuple(f"{each.rule}: {each.message}, line {each.line}" for each in findings)
    try:
        plan = Planner(build, build.allocated).plan
        executable = replace(through_bytes(build.allocated), plan_checks=plan)
        return Kernel(executable, problems, Fusion.EVERYWHERE)
    except Error as error:
        return Kernel(None, (*problems, described(error)))


def described(error):
    """On one line, without the long path of the test."""
    line = f", line {error.line}" if error.line else ""
    return f"{type(error).__name__}: {error.message.splitlines()[0]}{line}"
