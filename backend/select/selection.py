"""Instruction selection: GBE IR to Gen instructions on virtual registers.

Each block is walked from its last instruction to its first. A pattern may cover the instructions
that feed the one in hand, and those emit code of their own only if something else needs them.
"""

from collections.abc import Mapping, Set

from backend.base.errors import UnsupportedError
from backend.base.fast_dataclasses import dataclass, replace
from backend.base.provenance import Origin, Refusal, derive
from backend.ir.function import Function
from backend.ir.printer import format_instruction
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, Label, instructions_of
from backend.isa.opcodes import Opcode
from backend.select.control_flow import plan_control_flow
from backend.select.dag import Node, build_dag, shared_registers
from backend.select.homes import Homes, Temporaries
from backend.select.legalize import legalize_regions
from backend.select.patterns.arithmetic import ARITHMETIC
from backend.select.patterns.conditions import CONDITIONS
from backend.select.patterns.lanes import LANES
from backend.select.patterns.memory import MEMORY
from backend.select.patterns.moves import MOVES
from backend.select.patterns.thread import THREAD, block_opening, thread_opening
from backend.select.selector import Patterns, Selector

PATTERNS = Patterns(CONDITIONS, ARITHMETIC, MOVES, LANES, MEMORY, THREAD)

_NO_ROOM = "the pattern that reads this constant has no place for it as an immediate"
_TURNED_OFF = "it is turned off"

Piece = list[Instruction | Label]
Point = tuple[int, int]  # a block of GBE IR, and a position in it


@dataclass(frozen=True, slots=True)
class Selection:
    """The code, and how it lines up with the GBE IR."""

    function: Function
    executable: Executable
    before_legalizing: Executable
    points: Mapping[Origin, Point]  # the instruction that each Gen instruction is at
    written: Set[Point]  # those whose results reach their homes
    homes: Homes


def select_instructions(
    function: Function, simd: int, patterns: Patterns = PATTERNS, without: Set[str] = frozenset()
) -> Selection:
    new = Temporaries()
    selector = Selector(function, simd, plan_control_flow(function), new, without)
    shared = shared_registers(function)
    code: Piece = [thread_opening(function)]
    points: dict[Origin, Point] = {}
    written: set[Point] = set()
    for block in function.blocks:
        nodes = build_dag(block, shared)
        opening = block_opening(selector, block.label)
        pieces = _select_block(selector, patterns, block.label, nodes)
        for position, piece in [(0, opening), *pieces]:
            code += piece
            points |= {each.origin: (block.label, position) for each in instructions_of(piece)}
        written.update((block.label, node.position) for node in nodes if node.in_register)
    targets = {target for each in instructions_of(code) for target in (each.jip, each.uip)}
    code = [item for item in code if isinstance(item, Instruction) or item in targets]
    legal = legalize_regions(code, new)
    executable = Executable(legal, selector.payload.interface, function.segments, function.pointers)
    unchecked = replace(executable, code=tuple(code))
    return Selection(function, executable, unchecked, points, written, selector.homes)


def _select_block(
    s: Selector, patterns: Patterns, label: int, nodes: list[Node]
) -> list[tuple[int, Piece]]:
    """The code of each node that needs any, with the node's position."""
    s.block, s.constants = label, {}
    needed = (node for node in reversed(nodes) if node.is_needed)
    pieces = [(node.position, _select(s, patterns, node)) for node in needed]
    for value, (home, piece, user) in s.constants.items():
        dst, origin = (
            home.destination(value.type),
            derive("constant_in_register", user, reason=_NO_ROOM),
        )
        piece.insert(0, Instruction(Opcode.MOV, 1, dst, (value,), no_mask=True, origin=origin))
    return pieces[::-1]


def _select(s: Selector, patterns: Patterns, node: Node) -> Piece:
    for pattern in patterns.by_opcode[node.instruction.opcode]:
        s.begin(node, pattern.__name__)
        reason = _TURNED_OFF if pattern.__name__ in s.without else pattern(s, node)
        if reason is None:
            return s.code
        node.refusals.append(Refusal(pattern.__name__, reason))
    message = f"no pattern selects {format_instruction(node.instruction)}"
    reasons = "\n".join(": ".join(each) for each in node.refusals)
    raise UnsupportedError(message, node.instruction.origin.location, reasons)
