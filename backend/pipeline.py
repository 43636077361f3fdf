"""The one ordered list of passes, from a user's file to allocated Gen code."""

import gc
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial

from backend.base.errors import Error
from backend.base.location import Location
from backend.base.optional import SUMMARIES
from backend.base.reading import encode_text
from backend.build import KernelBuild, ProgramBuild, Snapshot, blaming, recording_errors
from backend.encode.compaction import compact
from backend.frontend.clang import compile_opencl, upgrade_llvm
from backend.frontend.llvm.listing import list_kernel
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.own_lines import with_own_lines
from backend.frontend.options import BuildOptions, parse_options
from backend.frontend.private_vectors import define_private_vectors
from backend.frontend.program import LlvmProgram, read_headers, read_program
from backend.frontend.signature import parameters_of
from backend.frontend.translate.kernel import translate_kernel
from backend.frontend.unrolling import keep_loops, with_less_unrolling
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.parser import parse_functions
from backend.ir.passes.clamps import fold_clamps
from backend.ir.passes.compare_late import compare_late
from backend.ir.passes.divide import divide_by_constants
from backend.ir.passes.flatten import flatten_branches
from backend.ir.passes.fold_floats import fold_floats
from backend.ir.passes.hoist import hoist_invariants
from backend.ir.passes.leave_ssa import leave_ssa
from backend.ir.passes.lower import lower_operations
from backend.ir.passes.merge_accesses import load_blocks, merge_loads, merge_stores
from backend.ir.passes.narrow import narrow_integers
from backend.ir.passes.narrow_offsets import narrow_offsets
from backend.ir.passes.number_values import number_values
from backend.ir.passes.order_blocks import order_blocks
from backend.ir.passes.relieve_pressure import relieve_pressure
from backend.ir.passes.schedule import schedule
from backend.ir.passes.share_addresses import share_addresses
from backend.ir.passes.shortcut_divisions import shortcut_divisions
from backend.ir.passes.simplify import simplify
from backend.ir.passes.skip_conversions import skip_conversions
from backend.ir.passes.step_addresses import step_addresses
from backend.ir.passes.surfaces import assign_surfaces, describe_accesses
from backend.ir.passes.uniforms import find_uniforms
from backend.ir.passes.update_last import update_last
from backend.ir.printer import format_function
from backend.ir.verifier import verify
from backend.isa.targets import GEN9, GRF_COUNT, Target
from backend.ra.allocation import allocate_registers, find_peak
from backend.select.selection import PATTERNS, select_instructions
from backend.select.selector import Pattern

SIMD_WIDTHS = (16, 8)  # in the order in which they are tried
ADDRESSING_MODES = ("auto", "a64")
EVERY_STEP = "all"  # in `without`


Pass = Callable[..., Function]

IR_PASSES: tuple[Pass, ...] = (
    order_blocks,
    simplify,
    fold_floats,
    assign_surfaces,
    narrow_offsets,
    simplify,  # the 64-bit pointers that offsets replaced are dead now
    narrow_integers,
    divide_by_constants,
    shortcut_divisions,
    fold_clamps,
    skip_conversions,
    lower_operations,
    order_blocks,  # folding may have decided branches
    simplify,
    flatten_branches,
    number_values,
    hoist_invariants,
    share_addresses,
    step_addresses,
    find_uniforms,
    load_blocks,
    merge_loads,
    merge_stores,
    relieve_pressure,
    compare_late,
    update_last,
    schedule,
    leave_ssa,
)
# A build for the simulator's checks keeps each access and each branch where the source has it.
_HARMLESS_TO_CHECKS = (narrow_integers, number_values)


@dataclass(frozen=True, slots=True)
class Substitutes:
    """Passes and patterns to use in the place of ours, by the names of ours."""

    passes: Mapping[str, Pass] = field(default_factory=dict)
    patterns: Mapping[str, Pattern] = field(default_factory=dict)


_NONE = Substitutes()


@dataclass(frozen=True, slots=True)
class _Settings:
    simd: int | None
    addressing: str
    substitutes: Substitutes
    without: frozenset[str]


def optional_steps() -> dict[str, str]:
    """What `without` may name, each with a summary: the passes in their order, then the rest."""
    passes = (each.__name__ for each in IR_PASSES if each.__name__ in SUMMARIES)
    return {name: SUMMARIES[name] for name in (*passes, *sorted(SUMMARIES))}


def _unfit_for_checks() -> frozenset[str]:
    names = (each.__name__ for each in IR_PASSES if each not in _HARMLESS_TO_CHECKS)
    return frozenset(SUMMARIES.keys() & names)


def _ir_passes(settings: _Settings) -> Iterator[tuple[str, Pass]]:
    for own in IR_PASSES:
        run = settings.substitutes.passes.get(own.__name__, own)
        if own is assign_surfaces:
            run = partial(run, use_buffers=settings.addressing != "a64")
        if own.__name__ not in settings.without:
            yield own.__name__, run


def compile_source(
    text: str,
    path: str,
    options: Sequence[str] = (),
    *,
    simd: int | None = None,
    target: Target = GEN9,
    addressing: str = "auto",
    substitutes: Substitutes = _NONE,
    without: Collection[str] = (),
    to_check: str | None = None,
) -> ProgramBuild:
    """OpenCL C. Like the two below, it never raises: the result holds each error, beside the stages
    that came before it. `to_check` names the one kernel to build for the simulator's checks."""
    program = ProgramBuild(path, {path: text})
    headers: list[str] = []
    with recording_errors(program, Location(path)):
        settings = _checked(simd, target, addressing, substitutes, without)
        parsed = parse_options(options)
        settings = _following(parsed, settings)
        if to_check:
            skipped = settings.without | _unfit_for_checks()
            settings = replace(settings, addressing="a64", without=skipped)
            parsed = replace(parsed, optimises=False, is_for_checks=True)
        llvm, program.warnings = compile_opencl(text, path, parsed, headers)
        modules = _read_opencl(program, llvm, parsed, settings, to_check)
        _build_kernels(program, modules, parsed, settings)
        if parsed.optimises:
            unoptimised = cache(partial(_unoptimised_llvm, text, path, parsed))
            for kernel in program.kernels.values():
                kernel.unoptimised_llvm = unoptimised
    program.sources = {**program.sources, **read_headers(headers), path: text}
    return program


def _unoptimised_llvm(text: str, path: str, options: BuildOptions) -> Module | None:
    try:
        return Module(compile_opencl(text, path, replace(options, optimises=False)).llvm)
    except Error:  # a header has changed since
        return None


def compile_llvm(
    content: str | bytes,
    path: str,
    options: Sequence[str] = (),
    *,
    simd: int | None = None,
    target: Target = GEN9,
    addressing: str = "auto",
    substitutes: Substitutes = _NONE,
    without: Collection[str] = (),
) -> ProgramBuild:
    """LLVM's text, or its bitcode. The text, or the bitcode as text, stands for the source."""
    program = ProgramBuild(path, {path: content} if isinstance(content, str) else {})
    with recording_errors(program, Location(path)):
        settings = _checked(simd, target, addressing, substitutes, without)
        parsed = parse_options(options)
        settings = _following(parsed, settings)
        if parsed.clang_arguments:
            raise Error("LLVM IR is past the stage that these build options apply to")
        llvm = upgrade_llvm(encode_text(content) if isinstance(content, str) else content, path)
        program.sources = program.sources or {path: llvm}
        llvm = with_own_lines(llvm, program.sources[path])
        modules = read_program(llvm, path, is_optimised=False)
        _build_kernels(program, modules, replace(parsed, optimises=False), settings)
    return program


def compile_gbe(
    text: str,
    path: str,
    options: Sequence[str] = (),
    *,
    simd: int | None = None,
    target: Target = GEN9,
    addressing: str = "auto",
    substitutes: Substitutes = _NONE,
    without: Collection[str] = (),
) -> ProgramBuild:
    """GBE IR in SSA form meets all passes. In its final form it goes straight to selection."""
    program = ProgramBuild(path, {path: text})
    with recording_errors(program, Location(path)):
        settings = _checked(simd, target, addressing, substitutes, without)
        if options:
            raise Error("GBE IR is past the stage that build options apply to")
        for function in parse_functions(text, path):
            kernel = KernelBuild(function.name, function.location, function.parameters)
            program.kernels[kernel.name] = kernel
            with recording_errors(kernel, function.location or Location(path)):
                if function.buffers and addressing == "a64" and not function.is_ssa:
                    raise Error("the addressing of GBE IR in its final form cannot change")
                own = replace(settings, addressing=addressing if function.buffers else "a64")
                _build_gen(kernel, _optimised(kernel, function, own), own)
    return program


def _checked(
    simd: int | None,
    target: Target,
    addressing: str,
    substitutes: Substitutes,
    without: Collection[str],
) -> _Settings:
    if simd not in (None, *SIMD_WIDTHS):
        raise Error(f"the SIMD width is 8 or 16, not {simd!r}")
    if not target.can_compile:
        raise Error(f"cannot compile for {target.name}: that target only checks Gen code")
    if addressing not in ADDRESSING_MODES:
        raise Error(f"the addressing is {' or '.join(ADDRESSING_MODES)}, not {addressing!r}")
    for name in without:
        if name not in (*SUMMARIES, EVERY_STEP):
            names = ", ".join(optional_steps())
            raise Error(f"no optional pass or pattern is called {name!r}", detail=f"Try {names}.")
    skipped = frozenset(SUMMARIES if EVERY_STEP in without else without)
    return _Settings(simd, addressing, substitutes, skipped)


def _following(options: BuildOptions, settings: _Settings) -> _Settings:
    """With what the build options ask of our own passes."""
    if options.has_large_buffers:
        settings = replace(settings, addressing="a64")
    if not options.schedules:
        settings = replace(settings, without=settings.without | {schedule.__name__})
    return settings


@contextmanager
def _without_collections() -> Iterator[None]:
    """A compilation keeps nearly all that it makes, and the collector would go over it often."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collections()
def _read_opencl(
    program: ProgramBuild,
    llvm: str,
    options: BuildOptions,
    settings: _Settings,
    to_check: str | None,
) -> LlvmProgram:
    """With the two optional steps that work on LLVM IR."""
    path = program.path

    def read(text: str) -> LlvmProgram:
        if options.optimises and define_private_vectors.__name__ not in settings.without:
            text = define_private_vectors(text)
        return read_program(text, path, is_optimised=options.optimises, to_check=to_check)

    @cache
    def limited() -> LlvmProgram:
        return read(compile_opencl(program.sources[path], path, with_less_unrolling(options)).llvm)

    first = read(llvm)
    if options.optimises and keep_loops.__name__ not in settings.without:
        keep_loops(first, limited)
    return first


@_without_collections()
def _build_kernels(
    program: ProgramBuild, llvm: LlvmProgram, options: BuildOptions, settings: _Settings
) -> None:
    options = replace(options, uses_math_macros="math_macro" not in settings.without)
    for name, module in llvm.modules.items():
        kernel = program.kernels[name] = KernelBuild(name, simd=settings.simd or SIMD_WIDTHS[0])
        with recording_errors(kernel, Location(program.path)):
            definition = module.definition(name)
            kernel.location = definition.location
            kernel.keeps_loops = name in llvm.keeping_loops
            with recording_errors(kernel, kernel.location or Location(program.path)):
                kernel.llvm = tuple(list_kernel(module, definition))
                if name in llvm.refusals:
                    raise llvm.refusals[name]
                kernel.parameters = parameters_of(module, definition)
                kernel.translation = translate_kernel(
                    module, definition, kernel.parameters, options
                )
                function = _optimised(kernel, kernel.translation.function, settings)
                _build_gen(kernel, function, settings)


def _optimised(kernel: KernelBuild, function: Function, settings: _Settings) -> Function:
    accepted: set[Instruction] = set()
    kernel.passes = [Snapshot("translate" if kernel.translation else "read", function)]
    try:
        for name, run in _ir_passes(settings) if function.is_ssa else ():
            with blaming(name):
                before = function
                function = run(function)
                kernel.passes.append(Snapshot(name, function))
                if function is not before:
                    verify(function, accepted)
                    accepted = set(function.instructions())
    finally:
        kernel.gbe = tuple(format_function(function))
    kernel.access_notes = describe_accesses(function)
    return function


def _widths(function: Function, asked: int | None) -> tuple[int, ...]:
    required = function.required_simd
    if required not in (None, *SIMD_WIDTHS):
        raise Error(f"intel_reqd_sub_group_size({required}) is not supported: use 8 or 16")
    if required and asked not in (None, required):
        raise Error(
            f"{function.name} requires SIMD{required}, so it cannot be built for SIMD{asked}"
        )
    fixed = required or asked
    return (fixed,) if fixed else SIMD_WIDTHS


def _build_gen(kernel: KernelBuild, function: Function, settings: _Settings) -> None:
    """A width that was asked for is kept. Otherwise a narrower one is preferred to spilling."""
    widths = _widths(function, settings.simd)
    patterns = PATTERNS.replacing(settings.substitutes.patterns)
    before = kernel.passes
    for kernel.simd in widths:
        with blaming("select_instructions"):
            kernel.selection = select_instructions(
                function, kernel.simd, patterns, settings.without
            )
            kernel.selected = kernel.selection.executable
        kernel.passes = [
            *before,
            Snapshot("select_instructions", kernel.selection.before_legalizing),
            Snapshot("legalize_regions", kernel.selected),
        ]
        with blaming("allocate_registers"):
            allocation = allocate_registers(kernel.selected, may_spill=kernel.simd == widths[-1])
        if allocation is None or allocation.spilled:
            kernel.notes += (_shortage(kernel, allocation.spilled if allocation else ()),)
        if allocation:
            kernel.passes.append(Snapshot("allocate_registers", allocation.executable))
            with blaming("compact"):
                code = compact(allocation.executable.code)
            kernel.allocated = replace(allocation.executable, code=code)
            kernel.passes.append(Snapshot("compact", kernel.allocated))
            kernel.placements = allocation.placements
            return


def _shortage(kernel: KernelBuild, spilled: Sequence[str]) -> str:
    assert kernel.selected is not None
    peak = find_peak(kernel.selected)
    need = f"SIMD{kernel.simd} needs {peak.registers} registers{peak.instruction.origin.at_line}"
    cause = f"the file has {GRF_COUNT}" if peak.registers > GRF_COUNT else "the gaps are too small"
    if not spilled:
        return f"{need}, and {cause}: SIMD{SIMD_WIDTHS[-1]} was chosen"
    count = "1 value is" if len(spilled) == 1 else f"{len(spilled)} values are"
    return f"{need}, and {cause}: {count} spilled to scratch"
