"""Checks that run between passes, so that a broken function is blamed on the pass that broke it."""

from backend.base.errors import InternalError
from backend.ir.analysis.flow import Dominance, predecessors
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import ACCESSES, BINARY, COMPARISONS, TERMINATORS, UNARY, Opcode
from backend.ir.printer import format_instruction
from backend.ir.types import Family
from backend.ir.values import Register

Families = tuple[Family, ...]


def verify(function: Function) -> None:
    """The function's blocks must be in order."""
    for position, block in enumerate(function.blocks):
        _verify_block(function, position, block)
    for block, sources in zip(function.blocks, predecessors(function), strict=True):
        for phi in block.phis:
            _require(sorted(phi.labels) == sources, phi, "its labels are not the predecessors")
    if function.is_ssa:
        _verify_dominance(function)
    defined = function.definitions().keys() | function.inputs.keys()
    for instruction in function.instructions():
        read = instruction.registers_read()
        _require(defined.issuperset(read), instruction, "a source is never written")
        if function.uniforms and not function.uniforms.isdisjoint(instruction.dsts):
            _require(function.uniforms.issuperset(read), instruction, "a source is not uniform")


def _require(condition: bool, instruction: Instruction, problem: str) -> None:
    if not condition:
        message = f"{format_instruction(instruction)}: {problem}"
        raise InternalError(message, instruction.origin.location)


def _verify_block(function: Function, position: int, block: Block) -> None:
    last = block.terminator
    _require(block.label == position, last, "its block is out of order")
    _require(all(0 < s < len(function.blocks) for s in last.labels), last, "no such target")
    is_exit = block is function.blocks[-1]
    _require((last.opcode is Opcode.RET) == is_exit, last, "the last block, and no other, returns")
    phi_count = len(block.phis)
    for index, instruction in enumerate(block.instructions):
        ends = instruction.opcode in TERMINATORS
        _require(ends == (instruction is last), instruction, "a block ends with its only branch")
        is_late_phi = instruction.opcode is Opcode.PHI and index >= phi_count
        _require(not is_late_phi, instruction, "phis must open their block")
        dsts = tuple(dst.family for dst in instruction.dsts)
        sources = tuple(source.family for source in instruction.sources)
        fits = (dsts, sources) == _expected_families(instruction)
        _require(fits, instruction, "its operands do not fit its opcode and type")


def _expected_families(instruction: Instruction) -> tuple[Families, Families]:
    opcode, own = instruction.opcode, (instruction.type.family,)
    if opcode in BINARY:
        return own, own * 2
    if opcode in UNARY:
        return own, own
    if opcode in COMPARISONS:
        return (Family.BOOL,), own * 2
    if opcode in ACCESSES and (access := instruction.access):
        address = (Family.DWORD if access.surfaces else Family.QWORD,)
        index = (Family.WORD,) * access.is_mixed
        return own * len(instruction.dsts), address + index + own * len(instruction.data)
    source = (instruction.source_type or instruction.type).family
    match opcode:
        case Opcode.CVT:
            return own, (source,)
        case Opcode.BITCAST:
            return own * max(source // own[0], 1), (source,) * max(own[0] // source, 1)
        case Opcode.SEL:
            return own, (Family.BOOL, *own * 2)
        case Opcode.MAD:
            return own, own * 3
        case Opcode.PHI:
            return own, own * len(instruction.labels)
        case Opcode.BRA:
            return (), (Family.BOOL,) * (len(instruction.labels) - 1)
        case Opcode.SYNC | Opcode.RET:
            return (), ()
    return own, ()


def _verify_dominance(function: Function) -> None:
    dominance = Dominance(function)
    homes: dict[Register, int] = dict.fromkeys(function.inputs, 0)

    def require_available(source: object, label: int, user: Instruction) -> None:
        if isinstance(source, Register):
            available = source in homes and dominance.dominates(homes[source], label)
            _require(available, user, f"%{source.name} is not written on every path here")

    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.opcode is not Opcode.PHI:
                for source in instruction.sources:
                    require_available(source, block.label, instruction)
            for dst in instruction.dsts:
                _require(dst not in homes, instruction, f"%{dst.name} is written twice")
                homes[dst] = block.label
    for block in function.blocks:
        for phi in block.phis:
            for source, label in zip(phi.sources, phi.labels, strict=True):
                require_available(source, label, phi)
