"""A GBE IR function under construction."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from backend.base.errors import Error
from backend.base.limits import MAX_KERNEL_INSTRUCTIONS
from backend.base.marks import Mark
from backend.base.provenance import Origin
from backend.frontend.translate.handles import Handles
from backend.ir.builder import Builder
from backend.ir.function import Block, Input
from backend.ir.instruction import Instruction, Sync
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Register, Value
from backend.isa.targets import Target


@dataclass(slots=True, eq=False)
class OpenBlock:
    """A block under construction, which takes arguments. They become its phis."""

    label: int
    phis: list[Instruction] = field(default_factory=list)
    arguments: dict[int, Sequence[Value]] = field(default_factory=dict)  # by predecessor
    body: list[Instruction] = field(default_factory=list)

    @property
    def parameters(self) -> tuple[Value, ...]:
        return tuple(phi.dst for phi in self.phis)


Edge = tuple[OpenBlock, Sequence[Value]]


class Emitter(Builder):
    def __init__(self, origin: Origin, target: Target, handles: Handles) -> None:
        self.target = target
        self.handles = handles
        self.inputs: dict[tuple[Input, Family], Register] = {}
        self.register_numbers = itertools.count()
        self.parent = origin  # the LLVM instruction being translated
        self.rule = "translate"
        self.builtin = ""
        self._mark: Mark | None = None
        self.moderate: set[Value] = set()  # floats that are 0, not finite, or of normal inverse
        self._size = 0
        self._blocks: list[OpenBlock] = []
        # Both run before the kernel's own code. The first is filled last, once sizes are known.
        self.setup = self.new_block()
        self.prologue = self.new_block()
        self._current = self.prologue

    def new_register(self, family: Family) -> Register:
        return Register(str(next(self.register_numbers)), family)

    def new_origin(self) -> Origin:
        parent = self.parent
        return Origin(self.rule, (parent,), parent.location, self.builtin, mark=self._mark)

    @contextmanager
    def marking(self, mark: Mark | None) -> Iterator[None]:
        """What is emitted inside has this mark. None keeps the present one."""
        outer = self._mark
        self._mark = mark or outer
        yield
        self._mark = outer

    def add(self, instruction: Instruction) -> tuple[Value, ...]:
        self._size += 1
        if self._size > MAX_KERNEL_INSTRUCTIONS:
            raise Error(f"the kernel passes the limit of {MAX_KERNEL_INSTRUCTIONS:,} instructions")
        self._current.body.append(instruction)
        if instruction.type is Type.FLOAT and _is_moderate(instruction):
            self.moderate.add(instruction.dst)
        return instruction.dsts

    def input(self, input: Input, family: Family, name: str) -> Register:
        key = (input, family)
        if key not in self.inputs:
            taken = {register.name for register in self.inputs.values()}
            names = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
            self.inputs[key] = Register(next(n for n in names if n not in taken), family)
        return self.inputs[key]

    def define(self, register: Register, type: Type, value: Value) -> None:
        """Give its value to a register that earlier code already reads."""
        self.add(Instruction(Opcode.MOV, type, (register,), (value,), self.new_origin()))

    def synchronise(self, sync: Sync) -> None:
        if self.target.orders_local_memory:
            sync &= ~Sync.LOCAL_FENCE
        if not self.handles.reads_what_it_writes:
            sync &= ~Sync.IMAGE_FENCE
        self.add(Instruction(Opcode.SYNC, Type.BOOL, (), (), self.new_origin(), sync=sync))

    def new_block(self, types: Sequence[Type] = ()) -> OpenBlock:
        self._blocks.append(OpenBlock(len(self._blocks)))
        self.add_parameters(self._blocks[-1], types)
        return self._blocks[-1]

    def add_parameters(self, block: OpenBlock, types: Sequence[Type]) -> tuple[Value, ...]:
        registers = tuple(self.new_register(type.family) for type in types)
        for register, type in zip(registers, types, strict=True):
            block.phis.append(Instruction(Opcode.PHI, type, (register,), (), self.new_origin()))
        return registers

    def enter(self, block: OpenBlock) -> tuple[Value, ...]:
        self._current = block
        return block.parameters

    @contextmanager
    def appending_to(self, block: OpenBlock) -> Iterator[None]:
        resumed = self._current
        self._current = block
        yield
        self._current = resumed

    def jump(self, block: OpenBlock, arguments: Sequence[Value] = ()) -> None:
        self._leave((), (block, arguments))

    def branch(self, condition: Value, if_true: Edge, if_false: Edge) -> None:
        self._leave((condition,), if_true, if_false)

    def _leave(self, condition: tuple[Value, ...], *edges: Edge) -> None:
        for block, arguments in edges:
            block.arguments[self._current.label] = arguments
        self.branch_to(tuple(block.label for block, _ in edges), *condition)

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """What is emitted inside runs only for the lanes where the condition holds."""
        inside = self.new_block()
        after = self.new_block()
        self.branch(condition, (inside, ()), (after, ()))
        self.enter(inside)
        yield
        self.jump(after)
        self.enter(after)

    def repeat(
        self,
        count: Value,
        body: Callable[[Value, Sequence[Value]], Sequence[Value] | None],
        carried: Sequence[Value] = (),
    ) -> tuple[Value, ...]:
        """Run `body(round, values)`, which returns the next values. `count` is a dword."""
        types = [integer(value.family) for value in carried]
        loop = self.new_block([Type.UINT32, *types])
        after = self.new_block(types)
        start = (loop, (Constant(0, Family.DWORD), *carried))
        self.branch(self.op(Opcode.NE, Type.UINT32, count, 0), start, (after, carried))
        round, *values = self.enter(loop)
        results = body(round, values) or ()
        following = self.op(Opcode.ADD, Type.INT32, round, 1)
        again = self.op(Opcode.LT, Type.UINT32, following, count)
        self.branch(again, (loop, (following, *results)), (after, results))
        return self.enter(after)

    def blocks(self) -> tuple[Block, ...]:
        return tuple(
            Block(block.label, (*_completed_phis(block), *block.body))
            for block in self._blocks
            if block.body
        )


def _is_moderate(i: Instruction) -> bool:
    """A root halves the exponent, and no integer or half comes near a float's limits."""
    if i.opcode is Opcode.CVT:
        return i.source_type not in (Type.FLOAT, Type.DOUBLE)
    return i.opcode in (Opcode.SQR, Opcode.RSQ)


def _completed_phis(block: OpenBlock) -> Iterator[Instruction]:
    for position, phi in enumerate(block.phis):
        yield phi.with_incoming({way: values[position] for way, values in block.arguments.items()})
