"""The forms in our code that nothing vouches for: `python -m benchmarks.forms --target all`.

An instruction has several forms, one for each group of fields that the hardware restricts together.
The keys of `.ze_info` are forms too. With no GPU at hand, the best evidence for a form is that
`ocloc` emits it, which forms_of_ocloc.txt records. Any other must be read against the sources of
Mesa and of Intel's compiler, and put in forms_reviewed.txt with what they say.

This compiles the probes, the samples, the benchmarks' kernels, some random kernels and some of
piglit's programs.
"""

import io
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import cycle, product
from pathlib import Path

import click
import yaml
from elftools.elf.elffile import ELFFile

from backend.base.files import write_atomically
from backend.encode.binaries import read_binary
from backend.encode.zebin_writer import write_zebin
from backend.isa.annotations import takes_token
from backend.isa.instruction import Option, instructions_of
from backend.isa.messages import Layout, SharedFunction
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Source
from backend.isa.printer import format_annotation, format_instruction
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.targets import TARGETS, XE_HPG, XE_LP
from backend.pipeline import CompileOptions, compile_source
from benchmarks.peers import ocloc_binary
from benchmarks.workloads import FEWEST_ITEMS, KERNEL_NAMES, Workload, source_path
from gbetui.document.samples import samples
from tests.compiler.random_kernels.generator import generate
from tests.compiler.random_kernels.idioms import generate_idioms
from tests.piglit.corpus import chosen_programs, needs_doubles
from tests.piglit.ocloc import NotBuiltError, ocloc_zebin
from tests.target_options import target_option

HERE = Path(__file__).parent
OCLOC_FORMS = HERE / "forms_of_ocloc.txt"
REVIEWED_FORMS = HERE / "forms_reviewed.txt"
PROBES = HERE / "forms.cl"
IMAGE_PROBES = (HERE / "forms_images.cl", HERE / "forms_media.cl")
BLOCK_PROBES = HERE / "forms_blocks.cl"
CL2_PROBES = HERE / "forms_cl2.cl"
MIXTURES = HERE.parent / "tests/rules/mixtures.cl"
_ALL_PROBES = (PROBES, *IMAGE_PROBES, BLOCK_PROBES, CL2_PROBES, MIXTURES)
OPTIONS = {CL2_PROBES: ("-cl-std=CL2.0",)}

_OWN_UNITS = (Opcode.MOV, Opcode.MUL, Opcode.MATH)
# A descriptor without its lengths, and without the surface, the sampler or the offset into scratch.
_CONTROLS = 0xFFF00
_UPPER_CONTROLS = 0xFF000
_LSC_CONTROLS = 0x600F_FFFF
_FIRST_SPECIAL_SURFACE = 240
_LSC_UNITS = (SharedFunction.UGM, SharedFunction.SLM, SharedFunction.TGM)
_USUAL_WIDTH = 16
_BEFORE_TARGETS = " @ "  # in a line of a list


def _type(operand):
    """Signedness aside, since no restriction depends on it."""
    return operand.type.suffix.removeprefix("u")


def _storage(info, name):
    access = info.access(name)
    if access is None:
        return "imm"
    return "r[a0]" if access.is_indirect else access.file.value


def _unit(instruction):
    """The hardware restricts the regions and widths of these groups of opcodes alike."""
    if instruction.opcode.form is Form.TERNARY:
        return "3-source"
    return instruction.opcode.mnemonic if instruction.opcode in _OWN_UNITS else "alu"


def _operation_forms(info):
    instruction = info.instruction
    name = "bfn" if info.opcode is Opcode.BFN else info.mnemonic.strip("`")
    dst = _type(instruction.dst)
    sources = " ".join(map(_type, instruction.sources))
    yield f"types: {name} {dst} {sources}"
    if info.opcode is Opcode.BFN and any(type.is_signed for type in info.types.values()):
        yield "types: bfn with a signed operand"  # the one restriction on signedness
    if instruction.saturate:
        yield f"modifier: {name} (sat){dst} {sources}"
    if instruction.condition:
        yield f"modifier: {name} (cond) {dst}"
    if instruction.predicate:
        yield f"modifier: (pred) {name}{' (cond)' * bool(instruction.condition)}"
    for source in instruction.sources:
        if isinstance(source, Source) and (source.negate or source.absolute):
            modifier = "-" * source.negate + "(abs)" * source.absolute
            yield f"modifier: {name} {modifier}{_type(source)}"
    for role, operand in info.operands.items():
        if (storage := _storage(info, role)) != "r":
            yield f"operand: {_unit(instruction)} {role} {storage}:{_type(operand)}"
    widest = max(type.size for type in info.types.values())
    offset = "|M" * bool(instruction.channel_offset)
    yield f"width: {_unit(instruction)} ({instruction.exec_size}{offset}) on {widest} bytes"


def _stride(access):
    """However the region spells it."""
    if access.byte_stride is not None:
        return f"<{access.byte_stride // access.type.size}>"
    region = access.operand.region
    rows = "" if region.vstride is None else f"{region.vstride};"
    return f"<{rows}{region.width},{region.hstride}>"


def _region_forms(info):
    unit = _unit(info.instruction)
    dst = info.dst
    widest = max(info.instruction.sources, key=lambda source: source.type.size)
    is_narrowing = dst.type.size < info.execution_size
    if not dst.is_null and (info.exec_size > 1 or is_narrowing):
        lanes = "(1) " * (info.exec_size == 1)
        size = f"{widest.type.size} bytes"
        yield f"region: {unit} {lanes}dst {_stride(dst)}:{_type(dst)} from {size}"
        if misplacement := dst.first_byte % info.execution_size:
            yield f"region: {unit} {lanes}dst :{_type(dst)} at byte {misplacement} of {size}"
    if info.exec_size == 1:
        return
    for source in info.sources:
        yield f"region: {unit} src {_stride(source)}:{_type(source)}"
    for access in info.accesses:
        if access.is_null or access.is_scalar or not access.is_direct_grf:
            continue
        role = access.name[:3]
        if access.grf_count == 2 and access.grfs.count(0) != access.grfs.count(1):
            yield f"region: {unit} {role} split unevenly"
        if unit in ("3-source", "math") and access.first_byte:
            yield f"region: {unit} {role} :{_type(access)} ({info.exec_size}) inside a register"


def _message_forms(instruction):
    descriptors = instruction.descriptors
    name = instruction.opcode.mnemonic
    if not isinstance(descriptors.main, int):
        yield f"message: {name} with its descriptor in a0"
        return
    message = descriptors.meaning
    if message is None:
        yield f"message: {name} that gbetui does not know"
        return
    kind = message.kind.name.lower()
    sender = f"{'(W) ' * instruction.no_mask}{name} ({instruction.exec_size})"
    yield f"message: {kind} for {message.lanes} lanes by {sender}"
    unit = descriptors.fields.shared_function if descriptors.fields else None
    if unit in _LSC_UNITS:
        controls = descriptors.main & _LSC_CONTROLS
        yield f"message: {kind} to {unit.mnemonic} with the controls {controls:#010x}"
        if message.displacement:
            yield f"message: {kind} to {unit.mnemonic} with a displacement"
        return
    is_scratch = message.kind.layout is Layout.SCRATCH
    is_sampler = message.kind.layout is Layout.SAMPLER
    controls = descriptors.main & (_UPPER_CONTROLS if is_scratch or is_sampler else _CONTROLS)
    yield f"message: {kind} with the controls {controls:#07x}"
    if message.surface >= _FIRST_SPECIAL_SURFACE:
        yield f"message: {kind} at the index {message.surface}"


def _annotation_form(instruction, target):
    """Which kinds of wait stand together, on which kind of instruction."""
    annotation = instruction.annotation
    token = None if annotation.token is None else 0
    text = format_annotation(replace(annotation, distance=min(annotation.distance, 1), token=token))
    carrier = "in order"
    if instruction.opcode.form in (Form.SEND, Form.BRANCH):
        carrier = instruction.opcode.form.name.lower()
    elif instruction.opcode is Opcode.SYNC:
        carrier = f"sync.{instruction.subfunction.mnemonic}"
    elif takes_token(instruction, target):
        carrier = "out of order"
    return f"annotation: {carrier} {{{text.replace('1', 'n').replace('0', 't')}}}"


def instruction_forms(instruction, target):
    name = instruction.opcode.mnemonic + ".b" * instruction.branch_control
    if instruction.opcode is Opcode.SYNC:
        name += f".{instruction.subfunction.mnemonic}"
    if instruction.annotation:
        yield _annotation_form(instruction, target)
    if instruction.predicate and instruction.predicate.reduction:
        yield f"modifier: ({instruction.predicate.reduction}) {name}"
    for option in instruction.options - {Option.COMPACTED}:
        yield f"modifier: {name} {{{option}}}"
    if instruction.descriptors:
        yield from _message_forms(instruction)
    elif instruction.opcode.form in (Form.BASIC, Form.TERNARY):
        info = InstructionInfo(instruction, target)
        yield from _operation_forms(info)
        yield from _region_forms(info)
    else:
        controls = "(W) " * instruction.no_mask + "(pred) " * bool(instruction.predicate)
        yield f"control: {controls}{name} ({instruction.exec_size})"


def _keys(node, path=""):
    """The path of each key, with its value if that is a word from a fixed set."""
    if isinstance(node, list):
        for item in node:
            yield from _keys(item, path)
    elif isinstance(node, dict):
        for key, value in node.items():
            yield from _keys(value, f"{path}.{key}" if path else key)
    elif isinstance(node, str) and not path.endswith(("name", "version")):
        yield f".ze_info: {path} = {node}"
    else:
        yield f".ze_info: {path}"


def zebin_forms(zebin):
    """Each form, with an instruction that has it."""
    info = ELFFile(io.BytesIO(zebin)).get_section_by_name(".ze_info").data()
    forms = dict.fromkeys(_keys(yaml.load(info, yaml.CSafeLoader)["kernels"]), "")
    for kernel in read_binary(zebin, "zebin"):
        for instruction in set(instructions_of(kernel.executable.code)):
            for form in instruction_forms(instruction, kernel.target):
                if form not in forms:
                    forms[form] = format_instruction(instruction)
    return forms


def our_zebin(source, path, target, options=(), simd=None):
    build = compile_source(source, str(path), CompileOptions(target, options, simd))
    for error in filter(None, [build.error, *(each.error for each in build.kernels.values())]):
        raise error
    return write_zebin([each.allocated for each in build.kernels.values()])


def our_zebins(paths, programs, target):
    """The probes at every width, our other sources at each in turn, and piglit's at the usual."""
    for path, in_turn in zip(paths, cycle(target.simd_widths)):
        for simd in target.simd_widths if path in _ALL_PROBES else (in_turn,):
            yield our_zebin(path.read_text(), path, target, OPTIONS.get(path, ()), simd)
    for program in programs:
        if target.has_doubles or not needs_doubles(program):
            source = program.source_path.read_text(encoding="latin-1")
            yield our_zebin(source, program.source_path, target, program.options)


def read_list(path):
    """By form, the names of the targets for which it is listed."""
    lines = (line for line in path.read_text().splitlines() if line and not line.startswith("#"))
    names = defaultdict(set)
    for line in lines:
        form, _, targets = line.rpartition(_BEFORE_TARGETS)
        names[form].update(targets.split())
    return names


@cache
def listed(path, target):
    return {form for form, names in read_list(path).items() if target.name in names}


def unlisted(forms, target):
    known = listed(OCLOC_FORMS, target) | listed(REVIEWED_FORMS, target)
    return {form: example for form, example in forms.items() if form not in known}


def own_sources(folder, target, random_kernels):
    paths = [*_ALL_PROBES, *(sample.path for sample in samples())]
    workloads = (Workload(name, FEWEST_ITEMS) for name in KERNEL_NAMES)
    paths += [source_path(w.name) for w in workloads if target.has_doubles or not w.needs_doubles]
    for seed in range(random_kernels):
        for generator in (generate, generate_idioms):
            paths.append(Path(folder, f"{generator.__name__}_{seed}.cl"))
            paths[-1].write_text(generator(seed, target.has_doubles))
    return paths


def _oclocs_forms(paths, programs, target):
    forms = set()
    for path in paths:
        is_probe = path in _ALL_PROBES
        widths = target.simd_widths if is_probe else (_USUAL_WIDTH,)
        # Both versions know these targets, and only the newer uses Xe-HPG's LSC messages.
        versions = (False, True) if is_probe and target in (XE_LP, XE_HPG) else (False,)
        for simd, newer in product(widths, versions):
            with suppress(subprocess.CalledProcessError):  # it crashes on a few
                zebin = ocloc_binary(path, simd, target, newer, OPTIONS.get(path, ()))
                forms.update(zebin_forms(zebin))
    for program in programs:
        with suppress(NotBuiltError):
            forms.update(zebin_forms(ocloc_zebin(program, target)))
    return forms


def _add_oclocs_forms(forms, target):
    names = read_list(OCLOC_FORMS)
    for form in forms:
        names[form].add(target.name)
    lines = ["# The forms that ocloc emits, by `python -m benchmarks.forms --write`."]
    for form in sorted(names):
        targets = " ".join(name for name in TARGETS if name in names[form])
        lines.append(form + _BEFORE_TARGETS + targets)
    write_atomically(OCLOC_FORMS, "".join(f"{line}\n" for line in lines).encode())
    listed.cache_clear()


def _report(ours, target):
    unseen = unlisted(ours, target)
    for form, example in sorted(unseen.items()):
        print(f"{form:60}  {example}")
    shared = ours.keys() & listed(OCLOC_FORMS, target)
    reviewed = len(ours) - len(shared) - len(unseen)
    print(
        f"{target.name}: of our {len(ours)} forms, ocloc has {len(shared)}, "
        f"{reviewed} were reviewed, and {len(unseen)} are on no list",
        flush=True,
    )
    return not unseen


@click.command(help=__doc__)
@target_option
@click.option("--every", type=click.IntRange(1), default=12, help="Take every n-th piglit file.")
@click.option("--random", type=click.IntRange(0), default=6, help="Kernels of each of two kinds.")
@click.option("--write", is_flag=True, help="First add what ocloc emits to its list.")
def main(targets, every, random, write):
    passed = []
    for target in targets:
        with tempfile.TemporaryDirectory() as folder:
            paths = own_sources(folder, target, random)
            if write:
                _add_oclocs_forms(_oclocs_forms(paths, chosen_programs(), target), target)
            ours = {}
            for zebin in our_zebins(paths, chosen_programs()[::every], target):
                ours |= zebin_forms(zebin)
        passed.append(_report(ours, target))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
