"""Instruction selection: GBE IR to Gen instructions on virtual registers.

Each block is walked from its last instruction to its first. A pattern may cover the instructions
that feed the one in hand, and those emit code of their own only if something else needs them.
"""

from backend.base.errors import UnsupportedError
from backend.base.provenance import derive
from backend.ir.function import Block, Function
from backend.ir.printer import format_instruction
from backend.ir.values import Register
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, Label, instructions_of
from backend.isa.opcodes import Opcode
from backend.select.control_flow import plan_control_flow
from backend.select.dag import Node, build_dag, shared_registers
from backend.select.homes import Temporaries
from backend.select.legalize import legalize_regions
from backend.select.patterns.arithmetic import ARITHMETIC
from backend.select.patterns.conditions import CONDITIONS
from backend.select.patterns.lanes import LANES
from backend.select.patterns.memory import MEMORY
from backend.select.patterns.moves import MOVES
from backend.select.patterns.thread import THREAD, block_opening, thread_opening
from backend.select.selector import Patterns, Selector

PATTERNS = Patterns(CONDITIONS, ARITHMETIC, MOVES, LANES, MEMORY, THREAD)


def select_instructions(function: Function, simd: int) -> Executable:
    new = Temporaries()
    selector = Selector(function, simd, plan_control_flow(function), new)
    shared = shared_registers(function)
    code: list[Instruction | Label] = [thread_opening(function)]
    for block in function.blocks:
        code += block_opening(selector, block.label)
        code += _select_block(selector, block, shared)
    targets = {target for each in instructions_of(code) for target in (each.jip, each.uip)}
    code = [item for item in code if isinstance(item, Instruction) or item in targets]
    legal = legalize_regions(code, new)
    return Executable(legal, selector.payload.interface, function.segments, function.pointers)


def _select_block(s: Selector, block: Block, shared: set[Register]) -> list[Instruction | Label]:
    s.block, s.constants = block.label, {}
    pieces = [_select(s, node) for node in reversed(build_dag(block, shared)) if node.is_needed]
    for value, (home, piece, user) in s.constants.items():
        dst, origin = home.destination(value.type), derive("constant_in_register", user)
        piece.insert(0, Instruction(Opcode.MOV, 1, dst, (value,), no_mask=True, origin=origin))
    return [item for piece in reversed(pieces) for item in piece]


def _select(s: Selector, node: Node) -> list[Instruction | Label]:
    reasons = []
    for pattern in PATTERNS.by_opcode[node.instruction.opcode]:
        s.begin(node, pattern.__name__)
        reason = pattern(s, node)
        if reason is None:
            return s.code
        reasons.append(f"{pattern.__name__}: {reason}")
    message = f"no pattern selects {format_instruction(node.instruction)}"
    raise UnsupportedError(message, node.instruction.origin.location, "\n".join(reasons))
