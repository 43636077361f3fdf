"""An instruction as the rules see it: its operands with the bytes that each lane touches."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Generic, TypeVar

from backend.isa.instruction import Instruction, Option
from backend.isa.opcodes import (
    CARRYING,
    LOGIC_OPCODES,
    READING_ACCUMULATOR,
    Form,
    MathFunction,
    Opcode,
)
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    Operand,
    Register,
    RegisterFile,
    Source,
    Storage,
    VirtualRegister,
)
from backend.isa.regions import base_address, execution_size, extent, lane_offsets
from backend.isa.targets import Target
from backend.isa.types import Type

DWORDS = frozenset({Type.D, Type.UD})
QWORDS = frozenset({Type.Q, Type.UQ})
INTEGER_DIVISIONS = frozenset({MathFunction.IDIV, MathFunction.IQOT, MathFunction.IREM})
BIT_OPCODES = frozenset(
    {Opcode.BFE, Opcode.BFI1, Opcode.BFI2, Opcode.BFREV, Opcode.CBIT, Opcode.FBH, Opcode.FBL}
)
LATER_BIT_OPCODES = frozenset({Opcode.ROL, Opcode.ROR, Opcode.BFN})
DEPENDENCY_HINTS = frozenset({Option.NO_DEPENDENCY_CHECK, Option.NO_DEPENDENCY_CLEAR})
SYSTOLIC_DEPTH = 8
_BEFORE_THE_SCOREBOARD = DEPENDENCY_HINTS | {Option.SWITCH, Option.NO_SOURCE_DEPENDENCY}

RegisterOperand = TypeVar("RegisterOperand", Destination, Source)


def assumed_start(register: Storage, grf_bytes: int) -> int:
    """The byte of a GRF at which the storage begins.

    A virtual register is put at the least aligned place that it may get. An indirect address is
    known only at run time, so it has the benefit of the doubt.
    """
    if not isinstance(register, VirtualRegister):
        return 0
    if register.fixed_address is not None:
        return register.fixed_address % grf_bytes
    return register.alignment if register.alignment + register.size <= grf_bytes else 0


@lru_cache(maxsize=4096)
def _grfs(first_byte: int, offsets: tuple[int, ...], grf_bytes: int) -> tuple[int, ...]:
    return tuple((first_byte + at - offsets[0]) // grf_bytes for at in offsets)


class OperandAccess(Generic[RegisterOperand]):
    """A register operand and where its lanes lie."""

    def __init__(
        self, instruction: Instruction, name: str, operand: RegisterOperand, target: Target
    ) -> None:
        self._target = target
        self.instruction = instruction
        self.name = name
        self.operand: RegisterOperand = operand
        self.type = operand.type
        register = operand.register
        self.register = register
        self.file = register.file if isinstance(register, Register) else RegisterFile.GRF
        self.is_indirect = isinstance(register, Indirect)
        self.is_direct_grf = self.file is RegisterFile.GRF and not self.is_indirect
        self.is_physical_grf = self.file is RegisterFile.GRF and isinstance(register, Register)
        self.is_null = self.file is RegisterFile.NULL
        has_lanes = instruction.opcode.form in (Form.BASIC, Form.TERNARY)
        self.offsets = lane_offsets(operand, instruction.exec_size if has_lanes else 1)
        grf_bytes = target.grf_bytes
        self._start = assumed_start(register, grf_bytes)
        self.first_byte = (self._start + self.offsets[0]) % grf_bytes  # of lane 0, within its GRF
        self.grfs = _grfs(self.first_byte, self.offsets, grf_bytes)  # counting lane 0's as 0

    @property
    def positions(self) -> list[int]:
        """Where each lane starts, in bytes from the start of a GRF."""
        return [self._start + offset for offset in self.offsets]

    @property
    def elements(self) -> list[int]:
        """The element that each lane touches, counted like a subregister."""
        return [offset // self.type.size for offset in self.offsets]

    @property
    def grf_count(self) -> int:
        return max(self.grfs) + 1

    @property
    def rows_have_addresses(self) -> bool:
        return isinstance(self.operand, Source) and self.operand.region.vstride is None

    @property
    def address_count(self) -> int:
        """How many words of a0 an indirect operand reads."""
        if isinstance(self.operand, Source) and self.rows_have_addresses:
            return max(len(self.offsets) // max(self.operand.region.width, 1), 1)
        return 1

    @property
    def byte_stride(self) -> int | None:
        """The bytes from each lane to the next, or None if they vary."""
        if isinstance(self.operand, Destination):
            return self.operand.stride * self.type.size
        if self.rows_have_addresses:
            return None
        gaps = {after - before for before, after in pairwise(self.offsets)} or {0}
        return gaps.pop() if len(gaps) == 1 else None

    @property
    def is_scalar(self) -> bool:
        return self.byte_stride == 0

    @property
    def is_packed(self) -> bool:
        return self.byte_stride == self.type.size

    @property
    def extent(self) -> range:
        """From the first byte touched to the last, as addresses."""
        base = base_address(self.operand, self._target)
        if self.instruction.opcode.form in (Form.BRANCH, Form.BARE):
            return range(base + self.offsets[0], base + self.offsets[0] + self.type.size)
        span = extent(self.instruction, self.name, self.operand, self._target)
        return range(base + span.start, base + span.stop)

    @property
    def last_grf(self) -> int:
        extent = self.extent
        return max(extent.start, extent.stop - 1) // self._target.grf_bytes

    def addresses(self, lanes: Iterable[int] | None = None) -> tuple[int, ...]:
        """The bytes that these lanes touch; by default, all that the operand does."""
        if self.is_null:
            return ()
        if self.instruction.opcode.form is Form.SEND:
            return tuple(self.extent)
        base = base_address(self.operand, self._target)
        offsets = self.offsets if lanes is None else [self.offsets[lane] for lane in lanes]
        return tuple(sorted({base + at + byte for at in offsets for byte in range(self.type.size)}))


AnyAccess = OperandAccess[Destination] | OperandAccess[Source]


class InstructionInfo:
    """One instruction on one target, with the facts that several rules ask for."""

    def __init__(self, instruction: Instruction, target: Target) -> None:
        self.instruction = instruction
        self.target = target
        self.opcode = instruction.opcode
        self.exec_size = instruction.exec_size
        self.operands: dict[str, Operand] = dict(instruction.operands())
        self.types = {name: operand.type for name, operand in self.operands.items()}
        self.source_types = {name: type for name, type in self.types.items() if name != "dst"}
        # Its src1 is no value but a mask, which picks the lanes to move.
        self.is_scatter = self.opcode is Opcode.SMOV
        if self.is_scatter:
            self.source_types.pop("src1", None)

        dst = instruction.dst
        self.dst = OperandAccess(instruction, "dst", dst, target) if dst else None
        self.sources: list[OperandAccess[Source]] = []  # those in registers
        self.immediates: dict[str, Immediate] = {}
        for name, operand in self.operands.items():
            if isinstance(operand, Source):
                self.sources.append(OperandAccess(instruction, name, operand, target))
            elif isinstance(operand, Immediate):
                self.immediates[name] = operand
        self.accesses: list[AnyAccess] = [self.dst, *self.sources] if self.dst else [*self.sources]

        # The operands that regions place: not null, and not those of the math macros.
        self.placed_dst = self.dst if self.dst and _is_placed(self.dst) else None
        self.placed_sources = [source for source in self.sources if _is_placed(source)]
        # Of those, the ones whose region is written out in full, as <V;W,H> or <H>.
        is_align1 = self.opcode.form is Form.BASIC and instruction.align16 is None
        self.is_align1_ternary = target.is_align1_ternary(self.opcode)
        self.align1_dst = self.placed_dst if is_align1 or self.is_align1_ternary else None
        self.align1_sources = self.placed_sources if is_align1 else []

        self.execution_size = execution_size(instruction)
        self.is_mixed_float = Type.F in self.types.values() and Type.HF in self.types.values()
        self.is_integer_division = instruction.function in INTEGER_DIVISIONS

    @property
    def mnemonic(self) -> str:
        return mnemonic_of(self.instruction)

    @property
    def reads_accumulator(self) -> bool:
        explicitly = any(source.file is RegisterFile.ACCUMULATOR for source in self.sources)
        return explicitly or self.opcode in READING_ACCUMULATOR

    @property
    def implies_accumulator(self) -> bool:
        """It reads or writes acc0 without naming it, at the offset and in the type of dst."""
        is_written = Option.ACCUMULATOR_WRITE in self.instruction.options
        return is_written or self.opcode in READING_ACCUMULATOR | CARRYING

    @property
    def uses_flag(self) -> bool:
        return self.instruction.predicate is not None or self.instruction.condition is not None

    @property
    def lacking_options(self) -> frozenset[Option]:
        """Those of its options that a later target dropped."""
        dropped = _BEFORE_THE_SCOREBOARD if self.target.has_scoreboard else frozenset()
        if not self.target.has_accumulator_write:
            dropped |= {Option.ACCUMULATOR_WRITE}
        return self.instruction.options & dropped

    def access(self, name: str | None) -> AnyAccess | None:
        return self.dst if name == "dst" else self.source(name)

    def source(self, name: str | None) -> OperandAccess[Source] | None:
        return next((source for source in self.sources if source.name == name), None)


def mnemonic_of(instruction: Instruction) -> str:
    """As it stands in a sentence, where `and` or `else` must not read as English."""
    opcode = instruction.opcode
    if function := instruction.function:
        return f"math.{function.mnemonic}"
    is_a_word = opcode in LOGIC_OPCODES or opcode in (Opcode.IF, Opcode.ELSE, Opcode.WHILE)
    return f"`{opcode.mnemonic}`" if is_a_word else opcode.mnemonic


def _is_placed(access: AnyAccess) -> bool:
    return not access.is_null and access.operand.macro_register is None
