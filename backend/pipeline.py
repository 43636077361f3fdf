"""The one ordered list of passes, from a user's file to Gen code that is ready to encode."""

import gc
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeAlias

from backend.base.errors import Error, Location
from backend.base.provenance import Origin
from backend.base.reading import encode_text
from backend.base.sources import Includes, Language, SourceFile
from backend.base.wording import one_of
from backend.build import KernelBuild, MarkedLlvm, ProgramBuild, Snapshot, blaming, recording_errors
from backend.encode import encoder
from backend.encode.entry import align_entry, with_skip_offset
from backend.frontend.clang import (
    compile_in_two_steps,
    compile_opencl,
    run_llvm_passes,
    upgrade_llvm,
)
from backend.frontend.contraction import float_arithmetic, why_unfusable
from backend.frontend.llvm.module import list_kernel
from backend.frontend.optimise import (
    define_compare_exchanges,
    define_private_vectors,
    keep_loops,
    with_less_unrolling,
)
from backend.frontend.options import BuildOptions, for_file, parse_options
from backend.frontend.program import LlvmProgram, read_headers, read_program, with_own_lines
from backend.frontend.signature import attributes_of, parameters_of, qualifiers_of
from backend.frontend.translation import translate_kernel
from backend.ir.function import Function, FusingObstacle
from backend.ir.instruction import Instruction
from backend.ir.passes.addresses import share_addresses, step_addresses
from backend.ir.passes.blocks import share_block_addresses
from backend.ir.passes.divide import divide_by_constants, shortcut_divisions
from backend.ir.passes.flatten import flatten_branches
from backend.ir.passes.fold_floats import fold_floats
from backend.ir.passes.leave_ssa import leave_ssa
from backend.ir.passes.longs.split import split_longs
from backend.ir.passes.lower import lower_operations
from backend.ir.passes.math_unit import divide_by_reciprocal, expand_float_math
from backend.ir.passes.merge_accesses import load_blocks, merge_loads, merge_stores
from backend.ir.passes.narrow import fold_clamps, narrow_integers, narrow_offsets, skip_conversions
from backend.ir.passes.order_blocks import order_blocks
from backend.ir.passes.redundancy import hoist_invariants, number_values
from backend.ir.passes.schedule import compare_late, relieve_pressure, schedule, update_last
from backend.ir.passes.simplify import simplify
from backend.ir.passes.surfaces import assign_surfaces, describe_accesses
from backend.ir.passes.uniforms import find_uniforms
from backend.ir.printer import format_function
from backend.ir.verifier import verify
from backend.isa.executable import Executable
from backend.isa.opcodes import MathFunction
from backend.isa.targets import Target
from backend.ra.allocation import Allocation, allocate_registers, find_peak
from backend.ra.annotate.placing import Annotated, add_waits
from backend.ra.flags import allocate_flags
from backend.ra.fusion import guard_idle_sends
from backend.ra.placement import after_insertions
from backend.ra.workarounds import (
    clear_accumulator_before_end,
    flush_operand_cache,
    pad_after_end,
    pause_after_math,
    read_flags_before_end,
    separate_multiplies,
)
from backend.select.legalize import legalize_regions
from backend.select.patterns.macros import math_macro
from backend.select.selection import OPTIONAL_PATTERNS, PATTERNS, Selection, select_instructions
from backend.select.selector import Pattern

if TYPE_CHECKING:
    from backend.frontend.linking import ObjectCode

ADDRESSING_MODES = ("auto", "a64")
ALL_OPTIONAL = "all"  # in `without`

Transform: TypeAlias = Callable[..., Any]
# Gives optimised LLVM IR, which the function has edited before LLVM's passes.
_Editing: TypeAlias = Callable[[BuildOptions, Callable[[str], str]], str]


@dataclass(frozen=True, slots=True)
class Substitutes:
    """Passes on GBE IR or Gen code, and patterns, to use in the place of ours, by our names."""

    passes: Mapping[str, Transform] = field(default_factory=dict)
    patterns: Mapping[str, Pattern] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class CompileOptions:
    target: Target
    build_options: Sequence[str] = ()  # OpenCL's
    simd: int | None = None
    addressing: str = "auto"
    without: Collection[str] = ()  # the optional passes and patterns to leave out, by name
    substitutes: Substitutes = field(default_factory=Substitutes)
    to_check: str | None = None  # the one kernel to build, for the simulator's checks
    includes: Includes = ()
    is_deferred: bool = False  # kernels stop after translation, until `finish_kernel`

    def uses(self, transform: Transform) -> bool:
        return transform.__name__ not in self.without


class _OutOfRegistersError(Exception):
    """The kernel does not fit at this SIMD width, and a narrower one is left to try."""


class _Compilation:
    """Takes one kernel through the passes on GBE IR and on Gen code, and records what they make."""

    def __init__(self, kernel: KernelBuild, options: CompileOptions) -> None:
        self._kernel = kernel
        self._options = options
        self._verified: set[Instruction] = set()
        self._may_spill = False

    def run(self, function: Function) -> None:
        """A width that was asked for is kept. Otherwise a narrower one is preferred to spilling."""
        kernel = self._kernel
        asked = self._options.simd
        if asked and asked > max(function.target.compiled_widths) and not function.required_simd:
            function = replace(function, required_simd=asked)  # the passes weigh registers by it
        kernel.passes = [Snapshot("translate" if kernel.translation else "read", function)]
        try:
            if function.is_ssa:
                function = self._run_passes(Level.GBE, function)
        finally:
            last = kernel.passes[-1].code
            assert isinstance(last, Function)
            kernel.gbe = tuple(format_function(last))
        kernel.access_notes = describe_accesses(function)

        gbe_passes = len(kernel.passes)
        widths = _widths(function, self._options.simd)
        for kernel.simd in widths:
            self._may_spill = kernel.simd == widths[-1]
            del kernel.passes[gbe_passes:]
            with suppress(_OutOfRegistersError):
                kernel.allocated = self._run_passes(Level.GEN, function)
                return

    def _run_passes(self, level: "Level", code: Any, has_spilled: bool = False) -> Any:
        for each in PASSES:
            is_due = each.level is level and (each.after_spills or not has_spilled)
            if is_due and each.runs_with(self._options):
                code = self._run_pass(each, code)
        return code

    def _run_pass(self, row: "Pass", before: Any) -> Any:
        transform = self._options.substitutes.passes.get(row.name, row.transform)
        placements = self._kernel.placements
        with blaming(row.name):
            code = row.call(self, transform, before) if row.call else transform(before)
            if placements:  # the pass came after allocation
                self._kernel.placements = after_insertions(placements, before.code, code.code)
            if code and row.is_shown:
                self._kernel.passes.append(Snapshot(row.name, code))
            if isinstance(code, Function) and code is not before:
                verify(code, self._verified)
                self._verified = set(code.instructions())
        if code is None:
            raise _OutOfRegistersError
        return code

    # The passes that take more than the code, or give more.

    def address(self, assign: Callable[..., Function], function: Function) -> Function:
        return assign(function, use_buffers=self._options.addressing != "a64")

    def select(self, select: Callable[..., Selection], function: Function) -> Executable:
        kernel = self._kernel
        patterns = PATTERNS.replacing(self._options.substitutes.patterns)
        kernel.selection = select(function, kernel.simd, patterns, self._options.without)
        return with_skip_offset(kernel.selection.executable)

    def legalize(self, legalize: Callable[..., Executable], selected: Executable) -> Executable:
        kernel = self._kernel
        assert kernel.selection
        kernel.selected = legalize(selected, kernel.selection.temporaries)
        kernel.selection = replace(kernel.selection, executable=kernel.selected)
        return kernel.selected

    def allocate(
        self, allocate: Callable[..., Allocation | None], selected: Executable
    ) -> Executable | None:
        repair = partial(self._run_passes, Level.GEN, has_spilled=True)
        allocation = allocate(selected, may_spill=self._may_spill, after_spilling=repair)
        if allocation is None or allocation.spilled:
            self._kernel.notes += (self._shortage(allocation),)
        if allocation is None:
            return None
        self._kernel.placements = allocation.placements
        self._kernel.spill_slots = allocation.spilled
        return allocation.executable

    def annotate(self, annotate: Callable[..., Annotated], allocated: Executable) -> Executable:
        annotated = annotate(allocated)
        self._kernel.wait_causes = annotated.causes
        return align_entry(annotated.executable)

    def _shortage(self, allocation: Allocation | None) -> str:
        kernel = self._kernel
        target = self._options.target
        assert kernel.selected
        peak = find_peak(kernel.selected)
        place = peak.instruction.origin.at_line
        is_too_many = peak.registers > target.grf_count
        cause = f"the file has {target.grf_count}" if is_too_many else "the gaps are too small"
        if allocation is None:
            widths = target.compiled_widths
            remedy = f"SIMD{widths[widths.index(kernel.simd) + 1]} was chosen"
        elif len(allocation.spilled) == 1:
            remedy = "1 value is spilled to scratch"
        else:
            remedy = f"{len(allocation.spilled)} values are spilled to scratch"
        return f"SIMD{kernel.simd} needs {peak.registers} registers{place}, and {cause}: {remedy}"


class Level(Enum):
    """What a pass makes. LLVM's passes run once for a file, and Gen's once for each width tried."""

    LLVM = auto()
    GBE = auto()
    GEN = auto()


@dataclass(frozen=True, slots=True)
class Pass:
    """The transform's docstring gives the summary, then what it needs and what holds after it."""

    level: Level
    transform: Transform
    is_optional: bool = False  # the code is right without it
    applies_to: Callable[[Target], bool] = lambda _: True
    # A build for checks skips the optional passes that move, merge or speculate anything.
    suits_checks: bool = False
    is_shown: bool = True  # it leaves a snapshot; if not, its work shows in the next one
    after_spills: bool = False  # it runs again after each round of spills
    call: Callable[[_Compilation, Transform, Any], Any] | None = None

    @property
    def name(self) -> str:
        return self.transform.__name__

    @property
    def summary(self) -> str:
        return _summary(self.transform)

    def runs_with(self, options: CompileOptions) -> bool:
        disturbs_checks = options.to_check and self.is_optional and not self.suits_checks
        is_wanted = options.uses(self.transform) and not disturbs_checks
        return is_wanted and self.applies_to(options.target)


def compact(executable: Executable) -> Executable:
    """Gives each instruction its 8-byte form, where it has one.

    Needs allocated code. Afterwards every bit is decided, and `encode` only writes them out.
    """
    entry = executable.interface.skip_offset if executable.interface else 0  # it may not move
    return replace(executable, code=encoder.compact(executable.code, executable.target, entry))


_llvm = partial(Pass, Level.LLVM, is_shown=False)
_gbe = partial(Pass, Level.GBE)
_gen = partial(Pass, Level.GEN)
_workaround = partial(Pass, Level.GEN, is_shown=False)

PASSES = (
    _llvm(define_private_vectors, is_optional=True),
    _llvm(define_compare_exchanges, is_optional=True),
    _llvm(keep_loops, is_optional=True),
    _gbe(order_blocks),
    _gbe(simplify),
    _gbe(fold_floats, is_optional=True),
    _gbe(assign_surfaces, call=_Compilation.address),
    _gbe(narrow_offsets, is_optional=True),
    _gbe(simplify),  # the 64-bit pointers that offsets replaced are dead now
    _gbe(narrow_integers, is_optional=True, suits_checks=True),
    _gbe(divide_by_constants, is_optional=True),
    _gbe(shortcut_divisions, is_optional=True),
    _gbe(fold_clamps, is_optional=True),
    _gbe(skip_conversions, is_optional=True),
    _gbe(divide_by_reciprocal, applies_to=lambda t: MathFunction.IQOT not in t.math_functions),
    _gbe(lower_operations),
    _gbe(expand_float_math, applies_to=lambda t: MathFunction.FDIV not in t.math_functions),
    _gbe(order_blocks),  # folding may have decided branches
    _gbe(simplify),
    _gbe(flatten_branches, is_optional=True),
    _gbe(number_values, is_optional=True, suits_checks=True),
    _gbe(hoist_invariants, is_optional=True),
    _gbe(share_addresses, is_optional=True),
    _gbe(step_addresses, is_optional=True),
    _gbe(find_uniforms),
    _gbe(share_block_addresses),
    _gbe(load_blocks, is_optional=True),
    _gbe(merge_loads, is_optional=True),
    _gbe(merge_stores, is_optional=True),
    _gbe(split_longs, applies_to=lambda t: not t.has_all_qword_operations),
    _gbe(relieve_pressure, is_optional=True),
    _gbe(compare_late, is_optional=True),
    _gbe(update_last, is_optional=True),
    _gbe(schedule, is_optional=True),
    _gbe(leave_ssa),
    _gen(select_instructions, call=_Compilation.select),
    _workaround(guard_idle_sends, applies_to=lambda t: t.has_fused_eus),
    _gen(legalize_regions, call=_Compilation.legalize),
    _gen(allocate_flags, is_shown=False),
    _workaround(read_flags_before_end, applies_to=lambda t: t.needs_flag_reads),
    _workaround(pause_after_math, applies_to=lambda t: t.needs_math_pause, after_spills=True),
    _gen(allocate_registers, call=_Compilation.allocate),
    _gen(flush_operand_cache, applies_to=lambda t: t.needs_operand_flush),
    _gen(separate_multiplies, applies_to=lambda t: t.needs_multiply_gap),
    _gen(clear_accumulator_before_end, applies_to=lambda t: t.needs_accumulator_clear),
    _gen(pad_after_end, applies_to=lambda t: t.needs_nop_after_end),
    _gen(add_waits, applies_to=lambda t: t.has_scoreboard, call=_Compilation.annotate),
    _gen(compact),
)


def _summary(transform: Transform) -> str:
    sentence = (inspect.getdoc(transform) or "").partition("\n")[0]
    return sentence[:1].lower() + sentence[1:].removesuffix(".")


@cache
def optional_passes() -> Mapping[str, str]:
    """What `without` may name, with summaries: the passes on GBE IR in order, then the rest."""
    passes = [each for each in PASSES if each.is_optional]
    summaries = {each.name: each.summary for each in passes}
    summaries |= {each.__name__: _summary(each) for each in OPTIONAL_PATTERNS}
    first = (each.name for each in passes if each.level is Level.GBE)
    return {name: summaries[name] for name in (*first, *sorted(summaries))}


def compile_source(text: str, path: str, options: CompileOptions) -> ProgramBuild:
    """Compiles OpenCL C. Like those below, it never raises: the result holds each error, beside
    the stages that came before it."""
    program = ProgramBuild(path, {path: text})
    headers: list[str] = []
    with recording_errors(program, Location(path)):
        options, parsed = _with_build_options(_validated(options))
        parsed = for_file(parsed, path)
        llvm, program.warnings = compile_opencl(text, path, parsed, headers)
        unfusable = why_unfusable({path: text, **read_headers(headers, options.includes)}, parsed)
        modules = _read_optimised(
            llvm, lambda other: compile_opencl(text, path, other).llvm, path, parsed, options
        )
        _build_kernels(program, modules, parsed, options, lambda _: unfusable)
        _offer_marked_llvm(program, partial(compile_in_two_steps, text, path), parsed, options)
    program.sources = {**program.sources, **read_headers(headers, options.includes), path: text}
    return program


def compile_llvm(content: str | bytes, path: str, options: CompileOptions) -> ProgramBuild:
    """Compiles LLVM's text or bitcode. The text, or the bitcode as text, stands for the source."""
    program = ProgramBuild(path, {path: content} if isinstance(content, str) else {})
    with recording_errors(program, Location(path)):
        options, parsed = _with_build_options(_validated(options))
        if parsed.clang_arguments:
            raise Error("LLVM IR is past the stage that these build options apply to")
        llvm = upgrade_llvm(encode_text(content) if isinstance(content, str) else content, path)
        program.sources = program.sources or {path: llvm}
        llvm = with_own_lines(llvm, program.sources[path])
        modules = read_program(llvm, path, is_optimised=False)
        _build_kernels(
            program, modules, replace(parsed, optimises=False), options, lambda _: FusingObstacle()
        )
    return program


def compile_linked(sources: Sequence[SourceFile], options: CompileOptions) -> ProgramBuild:
    """Compiles SPIR-V, or any number of sources as one program."""
    from backend.frontend.linking import compile_object, link_objects  # most files need no linker

    texts: dict[str, str] = {}
    program = ProgramBuild(sources[0].path, texts)
    with recording_errors(program, Location(program.path)):
        parsed = _with_build_options(_validated(options))[1]
        has_macros = any(each.startswith(("-D", "-U", "-I")) for each in parsed.clang_arguments)
        if has_macros and all(each.language is not Language.OPENCL for each in sources):
            raise Error("SPIR-V and LLVM IR are past the stage that -D, -U and -I apply to")
        objects = [compile_object(each, _options_of(each, options), texts) for each in sources]
        return replace(compile_object_code(link_objects(objects), options), sources=texts)
    return program


def _options_of(source: SourceFile, options: CompileOptions) -> BuildOptions:
    if source.options is not None:
        options = replace(options, build_options=source.options)
    return _with_build_options(_validated(options))[1]


def compile_object_code(code: "ObjectCode", options: CompileOptions) -> ProgramBuild:
    """Builds the kernels of a linked program."""
    from backend.frontend.linking import with_only_kernels_exported

    path = code.paths[0]
    program = ProgramBuild(path, {}, warnings=code.warnings)
    linked = with_only_kernels_exported(code.llvm)

    def optimised(parsed: BuildOptions, edit: Callable[[str], str] = str) -> str:
        return run_llvm_passes(edit(linked), path, parsed)

    def unfusable(origin: Origin) -> FusingObstacle:
        file = origin.location.file if origin.location else path
        return code.why_unfusable.get(file, FusingObstacle())

    with recording_errors(program, Location(path)):
        options, parsed = _with_build_options(_validated(options))
        modules = _read_optimised(optimised(parsed), optimised, path, parsed, options)
        _build_kernels(program, modules, parsed, options, unfusable)
        _offer_marked_llvm(program, optimised, parsed, options)
        for name in code.refusals.keys() & code.kernels:
            error = code.refusals[name]
            simd = options.simd or options.target.compiled_widths[0]
            program.kernels[name] = KernelBuild(name, error.location, simd=simd, error=error)
        built = program.kernels
        program.kernels = {name: built[name] for name in code.kernels if name in built}
    return program


def compile_gbe(text: str, path: str, options: CompileOptions) -> ProgramBuild:
    """GBE IR in SSA form meets all passes. In its final form it goes straight to selection."""
    from backend.ir.parser import parse_functions  # other files open without its import time

    program = ProgramBuild(path, {path: text})
    with recording_errors(program, Location(path)):
        options = _validated(options)
        if options.build_options:
            raise Error("GBE IR is past the stage that build options apply to")
        for function in parse_functions(text, path, options.target):
            simd = options.target.compiled_widths[0]
            kernel = KernelBuild(function.name, function.location, function.parameters, simd=simd)
            program.kernels[kernel.name] = kernel
            with recording_errors(kernel, function.location or Location(path)):
                if function.buffers and options.addressing == "a64" and not function.is_ssa:
                    raise Error("the addressing of GBE IR in its final form cannot change")
                own = options if function.buffers else replace(options, addressing="a64")
                _Compilation(kernel, own).run(function)
    return program


def _validated(options: CompileOptions) -> CompileOptions:
    """The same options, with "all" spelled out."""
    target = options.target
    if options.simd not in (None, *target.simd_widths):
        choices = one_of(target.simd_widths)
        raise Error(f"on {target.name} the SIMD width is {choices}, not {options.simd!r}")
    if not target.can_compile:
        raise Error(f"cannot compile for {target.name}")
    if options.addressing not in ADDRESSING_MODES:
        raise Error(f"the addressing is {one_of(ADDRESSING_MODES)}, not {options.addressing!r}")
    known = optional_passes()
    for name in options.without:
        if name not in (*known, ALL_OPTIONAL):
            names = ", ".join(known)
            raise Error(f"no optional pass or pattern is called {name!r}", detail=f"Try {names}.")
    without = known if ALL_OPTIONAL in options.without else options.without
    return replace(options, without=set(without))


def _with_build_options(options: CompileOptions) -> tuple[CompileOptions, BuildOptions]:
    """Parses the build options, and applies what each kind of option implies for the other."""
    parsed = replace(
        parse_options(options.build_options),
        target=options.target,
        includes=options.includes,
        uses_math_macros=options.target.has_double_macros and options.uses(math_macro),
    )
    if options.to_check:
        parsed = replace(parsed, optimises=False, is_for_checks=True)
    if parsed.has_large_buffers or options.to_check:
        options = replace(options, addressing="a64")
    if not parsed.schedules:
        options = replace(options, without={*options.without, schedule.__name__})
    return options, parsed


def _widths(function: Function, asked: int | None) -> tuple[int, ...]:
    """The SIMD widths to try, in order."""
    required = function.required_simd
    target = function.target
    if required not in (None, *target.simd_widths):
        advice = f"on {target.name}, use {one_of(target.simd_widths)}"
        raise Error(f"intel_reqd_sub_group_size({required}) is not supported: {advice}")
    if required and asked not in (None, required):
        raise Error(
            f"{function.name} requires SIMD{required}, so it cannot be built for SIMD{asked}"
        )
    fixed = required or asked
    return (fixed,) if fixed else target.compiled_widths


def _offer_marked_llvm(
    program: ProgramBuild, compile: _Editing, parsed: BuildOptions, options: CompileOptions
) -> None:
    marked = cache(partial(_marked_llvm, compile, program.path, options))
    for kernel in program.kernels.values():
        own = with_less_unrolling(parsed) if kernel.keeps_loops else parsed
        kernel.marked_llvm = partial(marked, own)


def _marked_llvm(
    compile: _Editing, path: str, options: CompileOptions, parsed: BuildOptions
) -> MarkedLlvm | None:
    from backend.frontend.versions import mark_versions  # only the debugger and the app need it

    notes = []

    def mark(llvm: str) -> str:
        marked, versions, flow = mark_versions(llvm)
        notes.append((versions, flow))
        return marked

    try:
        llvm = compile(parsed, mark)
        return MarkedLlvm(_read_llvm(llvm, path, parsed, options).modules, *notes[0])
    except Error:  # a header has changed since
        return None


@contextmanager
def _pausing_gc() -> Iterator[None]:
    """A compilation keeps nearly all that it makes, and the collector would go over it often."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_pausing_gc()
def _read_optimised(
    llvm: str,
    compile: Callable[[BuildOptions], str],
    path: str,
    parsed: BuildOptions,
    options: CompileOptions,
) -> LlvmProgram:
    """Runs the passes on LLVM IR: one before inlining, and one after, which may run clang again."""

    @cache
    def limited() -> LlvmProgram:
        return _read_llvm(compile(with_less_unrolling(parsed)), path, parsed, options)

    first = _read_llvm(llvm, path, parsed, options)
    if _is_due(keep_loops, parsed, options):
        keep_loops(first, limited)
    return first


def _read_llvm(llvm: str, path: str, parsed: BuildOptions, options: CompileOptions) -> LlvmProgram:
    for define in (define_private_vectors, define_compare_exchanges):
        if _is_due(define, parsed, options):
            llvm = define(llvm)
    return read_program(llvm, path, is_optimised=parsed.optimises, to_check=options.to_check)


def _is_due(transform: Transform, parsed: BuildOptions, options: CompileOptions) -> bool:
    """Whether that pass on LLVM IR runs."""
    rows = (each for each in PASSES if each.transform is transform)
    return parsed.optimises and any(each.runs_with(options) for each in rows)


@_pausing_gc()
def _build_kernels(
    program: ProgramBuild,
    llvm: LlvmProgram,
    parsed: BuildOptions,
    options: CompileOptions,
    unfusable: Callable[[Origin], FusingObstacle],
) -> None:
    for name, module in llvm.modules.items():
        kernel = KernelBuild(name, simd=options.simd or options.target.compiled_widths[0])
        program.kernels[name] = kernel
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
                    module, definition, kernel.parameters, parsed, options.target
                )
                causes = {origin: unfusable(origin) for origin in float_arithmetic(definition)}
                function = replace(kernel.translation.function, why_unfusable=causes)
                kernel.qualifiers = qualifiers_of(module, definition)
                kernel.attributes = attributes_of(module, definition)
                kernel.deferred = partial(_Compilation(kernel, options).run, function)
            if not options.is_deferred:
                finish_kernel(kernel, program.path)


@_pausing_gc()
def finish_kernel(kernel: KernelBuild, path: str) -> None:
    """Takes a kernel from its translation to Gen code, unless that is done or has failed."""
    run_passes = kernel.deferred
    kernel.deferred = None
    if run_passes:
        with recording_errors(kernel, kernel.location or Location(path)):
            run_passes()
