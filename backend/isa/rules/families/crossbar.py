"""From Gen11 on, less hardware moves data between lanes, and none handles every type."""

from collections.abc import Sequence

from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, RegisterFile, Source
from backend.isa.rules.analysis import DWORDS, QWORDS, AnyAccess, InstructionInfo, OperandAccess
from backend.isa.rules.families.availability import BY_HALVES
from backend.isa.rules.repairs.conversions import convert, move_as_integers, widen_halves
from backend.isa.rules.repairs.copies import (
    copy_narrow_source,
    copy_source,
    write_through_temporary,
)
from backend.isa.rules.repairs.expansions import move_as_dwords
from backend.isa.rules.repairs.in_place import swap_sources
from backend.isa.rules.rule import (
    FROM_GEN11,
    FROM_XE_HPG,
    Fault,
    Faults,
    RuleFamily,
    spacing,
    storage_kind,
    typed,
)
from backend.isa.targets import XE2
from backend.isa.types import Type, integer_type

FAMILY = RuleFamily("Narrow, float and 64-bit operands, from Gen11 on")

_QWORD_OPCODES = frozenset(
    {Opcode.MOV, Opcode.ADD, Opcode.SHL, Opcode.SHR, Opcode.ASR, Opcode.ROL, Opcode.ROR}
)
_BYTE_OPCODES = frozenset({Opcode.MOV, Opcode.MOVI, Opcode.SEL, Opcode.CBIT, Opcode.SRND})
_PLAIN_FILES = (RegisterFile.GRF, RegisterFile.NULL, RegisterFile.ACCUMULATOR)
_BYTES = (Type.B, Type.UB)
_WORDS = (Type.W, Type.UW)
_NARROW_FLOATS = (Type.HF, Type.BF, Type.BF8)


def _dst_or_null(info: InstructionInfo) -> OperandAccess[Destination] | None:
    """Intel's compiler says that the hardware holds null to the rules on alignment too."""
    return info.dst if info.dst and info.dst.is_null else info.placed_dst


def _byte_faults(info: InstructionInfo, names: Sequence[str], need: str) -> Faults:
    for name in names:
        type = info.types[name]
        if type in _BYTES and name not in info.immediates:
            word = integer_type(2, type.is_signed)
            yield Fault(f"{typed(info, name)}, but {need}", name, better_type=word)


@FAMILY.rule(
    "byte-src1",
    "src1 and src2 are not bytes, even as scalars.",
    swap_sources,
    convert,
    targets=FROM_GEN11,
)
def byte_src1(info: InstructionInfo) -> Faults:
    later = [name for name in info.source_types if name != "src0"]
    return _byte_faults(info, later, f"on {info.target.name} only src0 can read bytes")


@FAMILY.rule(
    "byte-mov-only",
    "Only `mov`, `sel` and `cbit` have byte operands, and a `mul` into words as src0.",
    convert,
    targets=(XE2,),
    confirmed=False,
)
def byte_mov_only(info: InstructionInfo) -> Faults:
    if info.opcode not in _BYTE_OPCODES:
        names = [name for name in ("dst", "src0") if name in info.types]  # byte-src1 has the rest
        if info.opcode is Opcode.MUL and info.types["dst"] in _WORDS:
            names.remove("src0")
        yield from _byte_faults(
            info, names, f"{info.mnemonic} on {info.target.name} takes no bytes"
        )


@FAMILY.rule(
    "qword-op",
    "Only `mov`, `add`, the shifts and the rotations take q and uq.",
    *BY_HALVES,
    targets=(XE2,),
)
def qword_op(info: InstructionInfo) -> Faults:
    wide = [name for name, type in info.types.items() if type in QWORDS]
    if wide and info.opcode not in _QWORD_OPCODES:
        need = f"{info.mnemonic} on {info.target.name} takes no 64-bit integers"
        yield Fault(f"{typed(info, *wide)}, but {need}", wide[0])


@FAMILY.rule(
    "narrow-dst-offset",
    "If an integer destination steps by less than 4 bytes, and a byte or word source by 4 or more, "
    "the two start the same number of steps into their GRFs, modulo the source's steps in a GRF.",
    copy_narrow_source,
    write_through_temporary,
    targets=(XE2,),
)
def narrow_dst_offset(info: InstructionInfo) -> Faults:
    dst = _dst_or_null(info)
    if dst is None or dst.is_indirect or dst.type.is_float or dst.byte_stride not in (1, 2):
        return
    for source in info.placed_sources:
        step = source.byte_stride or 0
        if source.is_indirect or source.type.is_float or source.type.size >= 4 or step < 4:
            continue
        steps = source.first_byte // step
        wanted = dst.first_byte // dst.byte_stride % max(info.target.grf_bytes // step, 1)
        if steps != wanted:
            yield Fault(
                f"{source.name} {spacing(source)} into a dst that {spacing(dst)}, so with dst at "
                f"byte {dst.first_byte} it must start in bytes {wanted * step} to "
                f"{(wanted + 1) * step - 1}, not at {source.first_byte}",
                source.name,
            )


@FAMILY.rule(
    "sel-word-dst",
    "A `sel` of dwords into words starts its destination at a multiple of 8 bytes.",
    write_through_temporary,
    targets=(XE2,),
)
def sel_word_dst(info: InstructionInfo) -> Faults:
    """Wa_18027439769."""
    dst = info.placed_dst
    if info.opcode is not Opcode.SEL or dst is None or dst.is_indirect:
        return
    has_dwords = any(type in DWORDS for type in info.source_types.values())
    if dst.type in _WORDS and has_dwords and dst.first_byte % 8:
        need = f"a sel of dwords into words on {info.target.name} needs a multiple of 8"
        yield Fault(f"dst starts at byte {dst.first_byte}, but {need}", "dst")


@FAMILY.rule(
    "byte-dst-odd-word",
    "If a destination of bytes steps by 4, a src1 of words starts at an even word.",
    copy_source,
    targets=(XE2,),
)
def byte_dst_odd_word(info: InstructionInfo) -> Faults:
    """Wa_14017715663."""
    dst = info.placed_dst
    if dst is None or dst.is_null or dst.type not in _BYTES or dst.operand.stride != 4:
        return
    for source in info.placed_sources:
        if source.name == "src1" and source.type in _WORDS and source.first_byte % 4:
            need = "beside a dst of bytes that steps by 4 it must start at an even one"
            yield Fault(f"src1 starts at word {source.first_byte // 2}, but {need}", "src1")


@FAMILY.rule(
    "scalar-byte-to-float",
    "A scalar byte is not converted straight to f or hf.",
    convert,
    targets=FROM_XE_HPG,
)
def scalar_byte_to_float(info: InstructionInfo) -> Faults:
    source = info.source("src0")
    is_to_float = info.opcode is Opcode.MOV and info.types.get("dst") in (Type.F, Type.HF)
    if is_to_float and source and (source.is_scalar or info.exec_size == 1):
        need = f"{info.target.name} cannot convert a scalar byte to a float"
        yield from _byte_faults(info, ["src0"], need)


def _aligned_work(info: InstructionInfo) -> str | None:
    """What sends the instruction down a pipe that cannot move data between lanes, if anything."""
    if any(type.size == 8 for type in info.types.values()):
        return "a 64-bit operand"
    return "a float dst" if info.dst and info.dst.type.is_float else None


def _misalignment(info: InstructionInfo, source: OperandAccess[Source]) -> str | None:
    dst = _dst_or_null(info)
    if dst is None or source.is_scalar or source.is_indirect:
        return None
    # A conversion between floats may pack the narrower, in the matching part of a GRF.
    pair: tuple[AnyAccess, AnyAccess] = (source, dst)
    narrow, wide = sorted(pair, key=lambda access: access.type.size)
    may_pack = narrow.type in _NARROW_FLOATS and wide.type.is_float and wide.type.size <= 4
    if may_pack and narrow.is_packed and wide.is_packed and narrow.type.size < wide.type.size:
        lanes = info.target.grf_bytes // wide.type.size
        is_matched = (
            narrow.first_byte // narrow.type.size % lanes == wide.first_byte // wide.type.size
        )
    elif source.byte_stride != dst.byte_stride:
        return f"{spacing(source)} and dst {spacing(dst)}"
    else:
        is_matched = source.first_byte == dst.first_byte
    if is_matched or dst.is_indirect:
        return None
    return f"starts at byte {source.first_byte} and dst at byte {dst.first_byte}"


@FAMILY.rule(
    "float-aligned",
    "With a float destination or a 64-bit operand, each source that is not scalar has the "
    "destination's byte offset and step, even in `mov`. Beside f, an hf may be packed.",
    move_as_integers,
    move_as_dwords,
    copy_source,
    write_through_temporary,
    widen_halves,
    targets=FROM_XE_HPG,
)
def float_aligned(info: InstructionInfo) -> Faults:
    work = _aligned_work(info)
    if work is None or info.opcode is Opcode.MATH:  # which has a rule of its own
        return
    for source in info.placed_sources:
        if difference := _misalignment(info, source):
            yield Fault(f"{source.name} {difference}, but with {work} they must match", source.name)


@FAMILY.rule(
    "float-no-arf",
    "With a float destination or a 64-bit operand, no architecture register is named but null "
    "and the accumulators. A qword may still be narrowed into one.",
    move_as_integers,
    move_as_dwords,
    copy_source,
    write_through_temporary,
    targets=FROM_XE_HPG,
)
def float_no_arf(info: InstructionInfo) -> Faults:
    has_floats = any(type.is_float for type in info.types.values())
    narrows_qword = not has_floats and info.types.get("dst") not in QWORDS
    for access in info.sources if narrows_qword else info.accesses:
        if access.file not in _PLAIN_FILES and (work := _aligned_work(info)):
            kind = storage_kind(access.operand)
            yield Fault(f"{access.name} is {kind}, which cannot go with {work}", access.name)


@FAMILY.rule(
    "float-no-vxh",
    "A float or 64-bit source does not use one address for each row (`<W,H>`).",
    move_as_integers,
    move_as_dwords,
    copy_source,
    targets=FROM_XE_HPG,
)
def float_no_vxh(info: InstructionInfo) -> Faults:
    for source in info.sources:
        is_integer = not source.type.is_float and source.type.size < 8
        if source.is_indirect and source.rows_have_addresses and not is_integer:
            yield Fault(
                f"{source.name} takes an address for each row, which a :{source.type.suffix} "
                "source cannot; gather it as integers of up to 32 bits",
                source.name,
            )
