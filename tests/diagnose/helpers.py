"""Compile a kernel, maybe with a fault, and bisect it."""

from backend.abi.launch import make_launch
from backend.diagnose.bisect import bisect
from backend.diagnose.faults import FAULTS
from backend.isa.targets import GEN9
from backend.pipeline import CompileOptions, Substitutes, compile_gbe, compile_source


def built(source, options="", *, target=GEN9, fault=None, passes=None, patterns=None, **settings):
    substitutes = FAULTS[fault].substitutes if fault else Substitutes(passes or {}, patterns or {})
    compile = compile_gbe if source.startswith(".version") else compile_source
    program = compile(
        source, "k.cl", CompileOptions(target, options.split(), substitutes=substitutes, **settings)
    )
    assert program.error is None, program.error
    (build,) = program.kernels.values()
    assert build.error is None, build.error
    return build


def bisect_build(build, sizes, *args, **more):
    code = build.allocated
    return bisect(build, make_launch(code.interface, *sizes, args, target=code.target), **more)


def bisected(source, sizes, *args, step_limit=None, **settings):
    return bisect_build(built(source, **settings), sizes, *args, step_limit=step_limit)
