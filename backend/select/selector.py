"""What a pattern works with: the operands of the node in hand, and a place to emit."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from backend.base.errors import UnsupportedError
from backend.base.provenance import Origin, Refusal, derive
from backend.ir import opcodes as ir
from backend.ir import types as ir_types
from backend.ir.analysis.flow import Dominance, innermost_loops
from backend.ir.function import Function
from backend.ir.printer import format_instruction
from backend.ir.types import Family
from backend.ir.values import TRUE, Constant, Register, Value
from backend.isa.instruction import Condition, Instruction, Label, Predicate
from backend.isa.opcodes import Opcode
from backend.isa.operands import NULL, Destination, Immediate, Source, VirtualFlag
from backend.isa.types import Type, integer_type
from backend.select.control_flow import plan_control_flow
from backend.select.dag import Edge, Node, Point
from backend.select.payload import Payload
from backend.select.slices import RegisterSlice, RegisterSlices, Temporaries

_FLOAT_TYPES = {Family.WORD: Type.HF, Family.DWORD: Type.F, Family.QWORD: Type.DF}

Operand = Source | Immediate

_MAX_HOISTED = 48  # before one loop; each holds a dword or two while that runs
_NO_ROOM = "the pattern that reads this constant has no place for it as an immediate"
_HOISTED = f"{_NO_ROOM}; hoist_constants put it before the loop"


def gen_type(type: ir_types.Type) -> Type:
    if type.is_float:
        return _FLOAT_TYPES[type.family]
    if type is ir_types.Type.BOOL:
        return Type.D
    return integer_type(type.family.size, type.is_signed or type is ir_types.Type.POINTER)


def immediate(number: int, type: Type) -> Immediate:
    """There are no byte immediates, so a byte goes as a word."""
    if type.size == 1:
        type = integer_type(2, type.is_signed)
    return Immediate(number % (1 << 8 * type.size), type)


def number_of(constant: Constant, type: Type) -> int:
    return constant.signed if type.is_signed or constant.family is Family.BOOL else constant.bits


def null(type: Type) -> Destination:
    return Destination(NULL, type)


class Guard(NamedTuple):
    flag: VirtualFlag
    inverted: bool = False

    def opposite(self) -> "Guard":
        return Guard(self.flag, not self.inverted)

    def fields(self) -> dict[str, Any]:
        return {"flag": self.flag, "predicate": Predicate(self.inverted)}


# A pattern emits code for the node and returns None, or emits nothing and says why not.
Pattern = Callable[["Selector", Node], str | None]
# A node that is nothing like what a pattern looks for is not offered to it, and needs no reason.
Precondition = Callable[["Selector", Node], bool]


def of_type(*types: ir_types.Type) -> Precondition:
    return lambda _, node: node.instruction.type in types


class Patterns:
    """Patterns by opcode. The first to accept wins, so those that cover more come first."""

    def __init__(self, *parts: "Patterns") -> None:
        self.by_opcode: dict[ir.Opcode, list[Pattern]] = {
            opcode: [each for part in parts for each in part.by_opcode[opcode]]
            for opcode in ir.Opcode
        }
        self.preconditions: dict[str, Precondition] = {  # by the pattern's name
            name: test for part in parts for name, test in part.preconditions.items()
        }
        self.optional: list[Pattern] = [each for part in parts for each in part.optional]

    def on(
        self, *opcodes: ir.Opcode, when: Precondition | None = None, optional: bool = False
    ) -> Callable[[Pattern], Pattern]:
        """The code is right without an `optional` pattern. Users see its docstring's first line."""

        def register(pattern: Pattern) -> Pattern:
            if optional:
                self.optional.append(pattern)
            if when:
                self.preconditions[pattern.__name__] = when
            for opcode in opcodes:
                self.by_opcode[opcode].append(pattern)
            return pattern

        return register

    def replacing(self, substitutes: Mapping[str, Pattern]) -> "Patterns":
        """A copy, with each substitute in the place of the pattern that has its key as name."""
        copy = Patterns(self)
        for opcode, patterns in self.by_opcode.items():
            copy.by_opcode[opcode] = [substitutes.get(each.__name__, each) for each in patterns]
        for name in substitutes.keys() & self.preconditions.keys():
            copy.preconditions[substitutes[name].__name__] = self.preconditions[name]
        return copy


class Selector:
    node: Node
    pattern: str
    lanes: int  # 1 for a uniform result, which ignores the mask; otherwise the SIMD width
    block: int

    def __init__(
        self, function: Function, simd: int, patterns: Patterns, without: Collection[str]
    ) -> None:
        self.function = function
        self.target = function.target
        self.simd = simd
        self.patterns = patterns
        self._without = without  # the names of what is turned off
        self.plan = plan_control_flow(function)
        self.new = Temporaries(self.target)
        self.payload = Payload(function, simd)
        self.slices = RegisterSlices(function, simd, self.payload.slices, self.new)
        self.code: list[Instruction | Label] = []  # of the node in hand
        self.constants = Constants(function, self.new, self.uses(hoist_constants))
        self._covered: list[Origin] = []
        self._refusals: list[Refusal] = []
        self._remarks: list[str] = []  # on the next instruction
        self._flag_numbers = itertools.count()

    @cached_property
    def products(self) -> set[Register]:
        """The registers that only multiplications write."""
        instructions = [*self.function.instructions()]
        others = {dst for i in instructions if i.opcode is not ir.Opcode.MUL for dst in i.dsts}
        return {i.dst for i in instructions if i.opcode is ir.Opcode.MUL} - others

    @cached_property
    def accessed(self) -> set[tuple[int, tuple[int, ...], Value]]:
        """The block, the surfaces and the address of each access."""
        blocks = self.function.blocks
        return {
            (b.label, i.access.surfaces, i.address)
            for b in blocks
            for i in b.instructions
            if i.access
        }

    def uses(self, pattern: Callable[..., object]) -> bool:
        """False for an optional pattern or fold that the user has turned off."""
        return pattern.__name__ not in self._without

    def select(self, node: Node) -> None:
        self.node = node
        self.code = []
        self._covered = [node.instruction.origin]
        self.apply_patterns(node)

    def apply_patterns(self, node: Node) -> None:
        """Selects the node in hand, or one that it covers and whose result it takes over."""
        i = node.instruction
        self.lanes = self.slices.lanes(i.dst) if i.dsts else self.simd
        self._refusals = node.refusals
        for pattern in self.patterns.by_opcode[i.opcode]:
            self.pattern = pattern.__name__
            applies = self.patterns.preconditions.get(self.pattern)
            if applies and not applies(self, node):
                continue
            reason = pattern(self, node) if self.uses(pattern) else "it is turned off"
            if reason is None:
                return
            node.refusals.append(Refusal(self.pattern, reason))
        reasons = "\n".join(": ".join(each) for each in node.refusals)
        message = f"no pattern selects {format_instruction(i)}"
        raise UnsupportedError(message, i.origin.location, reasons)

    def origin(self, reason: str = "") -> Origin:
        covered = dict.fromkeys(self._covered)
        declined = tuple(self._refusals)
        if self._remarks:
            reason = "; ".join(filter(None, dict.fromkeys([reason, *self._remarks])))
            self._remarks = []
        return derive(self.pattern, *covered, reason=reason, declined=declined)

    def amend(self, rule: str, *covered: Origin, reason: str, **fields: Any) -> None:
        """Change the last instruction, which then counts as made by that rule."""
        last = self.code[-1]
        assert isinstance(last, Instruction)
        reason = "; ".join(filter(None, (reason, last.origin.reason)))
        parents = last.origin.parents
        origin = derive(rule, *parents, *covered, reason=reason, declined=last.origin.declined)
        self.code[-1] = replace(last, origin=origin, **fields)

    def emit(self, opcode: Opcode, dst: Destination | None, *sources: Operand, **more: Any) -> None:
        """At the node's own width, unless `exec_size` says otherwise. A copy gives its `reason`."""
        size = more.pop("exec_size", self.lanes)
        origin = self.origin(more.pop("reason", ""))
        more.setdefault("no_mask", size == 1)
        self.code.append(Instruction(opcode, size, dst, sources, origin=origin, **more))

    def emit_workaround(self, rule: str, reason: str, instruction: Instruction) -> None:
        """An instruction that the hardware makes necessary, and that is no part of the pattern."""
        origin = derive(rule, self.node.instruction.origin, reason=reason)
        self.code.append(replace(instruction, origin=origin))

    def new_flag(self) -> VirtualFlag:
        return VirtualFlag(f"f{next(self._flag_numbers)}")

    def temporary(self, type: Type) -> RegisterSlice:
        return self.new.shaped(max(type.size, 2), self.lanes)

    def result(self, type: Type) -> Destination:
        return self.slices[self.node.instruction.dst].destination(type)

    def coverable(self, edge: Edge, *opcodes: ir.Opcode) -> Node | None:
        """The edge's writer, if it has such an opcode and its own sources still stand here."""
        child = edge.writer
        if child is None or child.instruction.opcode not in opcodes:
            return None
        is_intact = all(each.overwritten_at >= self.node.position for each in child.sources)
        return child if is_intact else None

    def cover(self, child: Node, remark: str = "") -> list[Edge]:
        """Make the child part of this pattern, and return its sources."""
        self._covered.append(child.instruction.origin)
        if remark:
            self._remarks.append(remark)
        return child.sources

    def slice_of(self, edge: Edge) -> RegisterSlice:
        assert isinstance(edge.value, Register)
        if edge.writer:
            edge.writer.in_register = True
            if self.slices.is_view(edge.value):
                self.cover(edge.writer)
        return self.slices[edge.value]

    def register(self, edge: Edge, type: Type) -> Source:
        """A constant is put in a register first."""
        if isinstance(edge.value, Register):
            return self.slice_of(edge).source(type, self.lanes)
        return self.constant_slice(immediate(number_of(edge.value, type), type)).source(type, 1)

    def constant_slice(self, value: Immediate, copies: int = 1) -> RegisterSlice:
        point = (self.block, self.node.position)
        return self.constants.slice_of(value, copies, point, self.node.instruction.origin)

    def place_of(self, edge: Edge, type: Type) -> RegisterSlice | Immediate:
        """As `operand`, for a pattern that reads the value in pieces."""
        if isinstance(edge.value, Register):
            return self.slice_of(edge)
        value = immediate(number_of(edge.value, type), type)
        return value if self.uses(Selector.fold_immediates) else self.constant_slice(value)

    def fold_immediates(self, edge: Edge, type: Type) -> Immediate | None:
        """Puts a constant in the instruction, as an immediate.

        An immediate beside another source has at most 32 bits.
        """
        if not isinstance(edge.value, Constant) or not self.uses(Selector.fold_immediates):
            return None
        number = number_of(edge.value, type)
        if type.size < 8:
            return immediate(number, type)
        if not type.is_float and -(1 << 31) <= number < 1 << 32:
            return immediate(number, Type.D if type.is_signed and number < 1 << 31 else Type.UD)
        return None

    def operand(self, edge: Edge, type: Type) -> Operand:
        """For the last of two sources, which has room for an immediate."""
        return self.fold_immediates(edge, type) or self.register(edge, type)

    def only_operand(self, edge: Edge, type: Type) -> Operand:
        """For an instruction with one source, which may be any immediate."""
        if isinstance(edge.value, Constant):
            return immediate(number_of(edge.value, type), type)
        return self.register(edge, type)

    def packed(self, operand: Operand) -> Source:
        """As `math` and 3-source instructions need: one element, or adjacent ones."""
        assert isinstance(operand, Source)
        is_aligned = operand.subregister * operand.type.size % 4 == 0
        if operand.region.is_packed or (operand.region.is_scalar and is_aligned):
            return operand
        copy = self.temporary(operand.type)
        reason = "math and mad read only packed elements, or one that starts a dword"
        self.emit(Opcode.MOV, copy.destination(operand.type), operand, reason=reason)
        return copy.source(operand.type, self.lanes)

    def guard(self, edge: Edge) -> Guard:
        """A bool in a flag, valid for the lanes of this instruction."""
        inverted = False
        while (child := self.coverable(edge, ir.Opcode.XOR)) and child.sources[1].value == TRUE:
            edge = self.cover(child)[0]
            inverted = not inverted
        writer = edge.writer
        if writer and writer.instruction.opcode in ir.COMPARISONS | ir.LOGIC:
            writer.flag = writer.flag or self.new_flag()
            writer.flag_lanes = max(writer.flag_lanes, self.lanes)
            return Guard(writer.flag, inverted)
        flag = self.new_flag()
        bits = self.register(edge, Type.D)
        zero = immediate(0, Type.D)
        reason = "a predicate needs a flag, and no comparison in this block makes this bool"
        fields = {"condition": Condition.NE, "flag": flag, "reason": reason}
        self.emit(Opcode.CMP, null(Type.D), bits, zero, **fields)
        return Guard(flag, inverted)


class _Load(NamedTuple):
    slice: RegisterSlice
    point: Point  # it goes before the code of this instruction
    user: Origin
    reason: str


def hoist_constants(function: Function) -> list[int]:
    """Loads a constant into its register before the loop that reads it.

    Returns, for each block, its nearest dominator outside all loops.
    """
    loops = innermost_loops(function)
    hosts = list(range(len(loops)))
    for label, parent in enumerate(Dominance(function).parents if any(loops) else ()):
        if loops[label]:
            hosts[label] = hosts[parent]
    return hosts


class Constants:
    """Constants that an instruction cannot hold as immediates, and where their `mov` goes."""

    def __init__(self, function: Function, new: Temporaries, hoists: bool) -> None:
        self._blocks = function.blocks
        self._new = new
        self._hosts = hoist_constants(function) if hoists else range(len(function.blocks))
        self._loads: dict[int, dict[tuple[Immediate, int], _Load]] = defaultdict(dict)

    def slice_of(self, value: Immediate, copies: int, point: Point, user: Origin) -> RegisterSlice:
        """The users of one block must ask from the last to the first."""
        key = value, copies
        host = self._hosts[point[0]]
        hoisted = self._loads[host]
        if host != point[0] and (key in hoisted or len(hoisted) < _MAX_HOISTED):
            if key not in hoisted:
                end = host, len(self._blocks[host].instructions) - 1
                hoisted[key] = _Load(self._new.shaped(value.type.size, copies), end, user, _HOISTED)
            return hoisted[key].slice
        own = self._loads[point[0]]
        slice = own[key].slice if key in own else self._new.shaped(value.type.size, copies)
        own[key] = _Load(slice, point, user, _NO_ROOM)
        return slice

    def moves(self) -> dict[Point, list[Instruction]]:
        moves = defaultdict(list)
        for loads in self._loads.values():
            for (value, copies), (slice, point, user, reason) in loads.items():
                origin = derive("constant_in_register", user, reason=reason)
                dst = slice.destination(value.type)
                moves[point].append(
                    Instruction(Opcode.MOV, copies, dst, (value,), no_mask=True, origin=origin)
                )
        return moves
