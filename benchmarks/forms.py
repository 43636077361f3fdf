"""The forms in our code that nothing vouches for: `python -m benchmarks.forms [N] [--write]`.

An instruction has several forms, one for each group of fields that the hardware restricts together.
The keys of `.ze_info` are forms too. With no GPU at hand, the best evidence for a form is that
`ocloc` emits it, which forms_of_ocloc.txt records. Any other must be read against the sources of
Mesa and of Intel's compiler, and put in forms_reviewed.txt with what they say.

This compiles the probes, the samples, the benchmarks' kernels and some random kernels at both
widths, and every N-th of piglit's programs. `--write` first has `ocloc` compile all of them.
"""

import argparse
import io
import sys
import tempfile
from pathlib import Path

import yaml
from elftools.elf.elffile import ELFFile

from backend.encode.binaries import read_binary
from backend.encode.zebin_writer import write_zebin
from backend.isa.instruction import Option, instructions_of
from backend.isa.messages import Layout
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Source
from backend.isa.printer import format_instruction
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.targets import GEN9
from backend.pipeline import CompileOptions, compile_source
from benchmarks.peers import ocloc_binary
from benchmarks.workloads import KERNEL_FOLDER
from gbetui.document.samples import samples
from tests.compiler.random_kernels.generator import generate
from tests.compiler.random_kernels.idioms import generate_idioms
from tests.piglit.corpus import chosen_programs
from tests.piglit.ocloc import ocloc_zebin

RANDOM_KERNELS = 30  # of each of the two kinds
HERE = Path(__file__).parent
OCLOC_FORMS = HERE / "forms_of_ocloc.txt"
REVIEWED_FORMS = HERE / "forms_reviewed.txt"
PROBES = HERE / "forms.cl"
MIXTURES = HERE.parent / "tests/rules/mixtures.cl"

_OWN_UNITS = (Opcode.MOV, Opcode.MUL, Opcode.MATH)
# A descriptor without its lengths, and without the surface or the offset into scratch.
_CONTROLS = 0xFFF00
_SCRATCH_CONTROLS = 0xFF000
_FIRST_SPECIAL_SURFACE = 240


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
    name = info.mnemonic.strip("`")
    dst = _type(instruction.dst)
    sources = " ".join(map(_type, instruction.sources))
    yield f"types: {name} {dst} {sources}"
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
    is_scratch = message.kind.layout is Layout.SCRATCH
    controls = descriptors.main & (_SCRATCH_CONTROLS if is_scratch else _CONTROLS)
    yield f"message: {kind} with the controls {controls:#07x}"
    if message.surface >= _FIRST_SPECIAL_SURFACE:
        yield f"message: {kind} at the index {message.surface}"


def instruction_forms(instruction):
    name = instruction.opcode.mnemonic + ".b" * instruction.branch_control
    for option in instruction.options - {Option.COMPACTED}:
        yield f"modifier: {name} {{{option}}}"
    if instruction.descriptors:
        yield from _message_forms(instruction)
    elif instruction.opcode.form in (Form.BASIC, Form.TERNARY):
        info = InstructionInfo(instruction, GEN9)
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
            for form in instruction_forms(instruction):
                if form not in forms:
                    forms[form] = format_instruction(instruction)
    return forms


def our_forms(source, path, options=(), simd=None):
    build = compile_source(source, str(path), CompileOptions(GEN9, options, simd))
    for error in filter(None, [build.error, *(each.error for each in build.kernels.values())]):
        raise error
    return zebin_forms(write_zebin([each.allocated for each in build.kernels.values()]))


def listed(path):
    lines = path.read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def unlisted(forms):
    known = listed(OCLOC_FORMS) | listed(REVIEWED_FORMS)
    return {form: example for form, example in forms.items() if form not in known}


def _own_sources(folder):
    paths = [PROBES, MIXTURES, *(sample.path for sample in samples())]
    paths += sorted(KERNEL_FOLDER.rglob("*.cl"))
    for seed in range(RANDOM_KERNELS):
        for generator in (generate, generate_idioms):
            paths.append(Path(folder, f"{generator.__name__}_{seed}.cl"))
            paths[-1].write_text(generator(seed))
    return paths


def _write_oclocs_forms(paths, programs):
    forms = set()
    for path in paths:
        for simd in (
            (*GEN9.compiled_widths, 32) if path in (PROBES, MIXTURES) else GEN9.compiled_widths
        ):
            forms.update(zebin_forms(ocloc_binary(path, simd)))
    for program in programs:
        forms.update(zebin_forms(ocloc_zebin(program)))
    title = "# The forms that ocloc emits for Skylake, by `python -m benchmarks.forms --write`."
    OCLOC_FORMS.write_text("".join(f"{line}\n" for line in [title, *sorted(forms)]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("every", nargs="?", type=int, default=1, metavar="N")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    programs = chosen_programs()
    ours = {}
    with tempfile.TemporaryDirectory() as folder:
        paths = _own_sources(folder)
        if arguments.write:
            _write_oclocs_forms(paths, programs)
        for path in paths:
            for simd in GEN9.compiled_widths:
                ours |= our_forms(path.read_text(), path, simd=simd)
    for program in programs[:: arguments.every]:
        source = program.source_path.read_text(encoding="latin-1")
        ours |= our_forms(source, program.source_path, program.options)
    unseen = unlisted(ours)
    for form, example in sorted(unseen.items()):
        print(f"{form:60}  {example}")
    shared = ours.keys() & listed(OCLOC_FORMS)
    print(f"of our {len(ours)} forms, ocloc has {len(shared)}, and {len(unseen)} are on no list")
    sys.exit(bool(unseen))


if __name__ == "__main__":
    main()
