"""What a lesson can ask of the live code. Each fact is a property, named as lessons name it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from backend.diagnose.verdict import VerdictKind
from backend.isa.describe import brief_send
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form
from backend.isa.operands import Destination, Immediate, Operand, Register, RegisterFile
from backend.isa.printer import format_instruction, format_operand, format_register
from backend.isa.regions import extent, lane_offsets
from backend.isa.targets import Target
from gbetui.document.model import Unit
from gbetui.model.explorer import Explorer
from gbetui.model.keys import keys_for

if TYPE_CHECKING:
    from gbetui.model.bisection import Bisection
    from gbetui.run.result import Result

_MAX_ELEMENTS = 4096


class NotYetError(Exception):
    """The fact needs something of the learner first. The message says what."""


class NotBisectedError(NotYetError):
    pass


@dataclass
class KernelFacts:
    explorer: Explorer
    unit: Unit
    run: "Result | None" = None
    bisection: "Bisection | None" = None

    @cached_property
    def code(self) -> list["InstructionFacts"]:
        return [InstructionFacts(self, self.unit, n) for n in range(len(self.unit.instructions))]

    def last_run(self) -> "Result":
        if self.run is None or self.run.ending == "stopped":
            raise NotYetError("Run the kernel first: press r.")
        return self.run

    def buffer(self, name: str) -> tuple[float, ...] | None:
        after = next((each.after for each in self.last_run().buffers if each.name == name), None)
        return None if after is None else tuple(after.reshape(-1)[:_MAX_ELEMENTS].tolist())

    def changed(self, name: str) -> int | None:
        return next((b.change_count for b in self.last_run().buffers if b.name == name), None)

    @property
    def blamed(self) -> str:
        if self.bisection is None or self.bisection.verdict.kind is VerdictKind.STOPPED:
            raise NotBisectedError(f"Bisect the kernel first: press {keys_for('bisect')}.")
        return self.bisection.verdict.blamed or "none"

    @property
    def simd(self) -> int:
        return self.unit.build.simd

    @property
    def fault(self) -> str:
        return self.explorer.document.settings.fault or "none"

    @property
    def without(self) -> tuple[str, ...]:
        return self.explorer.document.settings.without

    @property
    def instructions(self) -> int:
        return len(self.unit.instructions)

    @property
    def code_bytes(self) -> int:
        return sum(len(word.data) for word in self.unit.words)

    @property
    def peak(self) -> int:
        return self.explorer.occupancy.peak


@dataclass
class InstructionFacts:
    """`unit` is the kernel's own, or holds the one instruction that the learner typed."""

    kernel: KernelFacts
    unit: Unit
    index: int

    @cached_property
    def instruction(self) -> Instruction:
        return self.unit.instructions[self.index]

    def _operand(self, name: str) -> "OperandFacts | None":
        operand = dict(self.instruction.operands()).get(name)
        return OperandFacts(self.instruction, name, operand, self.unit.target) if operand else None

    def _profiled(self) -> tuple[int, float] | None:
        profile = self.kernel.last_run().profile
        if profile is None or self.unit is not self.kernel.unit:
            return None
        return int(profile.counts[self.index]), float(profile.shares[self.index])

    @property
    def text(self) -> str:
        return format_instruction(self.instruction)

    @property
    def position(self) -> int:
        return self.index

    @property
    def opcode(self) -> str:
        return self.instruction.opcode.mnemonic

    @property
    def lanes(self) -> int:
        return self.instruction.exec_size

    @property
    def no_mask(self) -> bool:
        return self.instruction.no_mask

    @property
    def predicated(self) -> bool:
        return self.instruction.predicate is not None

    @property
    def branch(self) -> bool:
        return self.instruction.opcode.form is Form.BRANCH

    @property
    def size(self) -> int:
        return len(self.unit.words[self.index].data)

    @property
    def rules(self) -> tuple[str, ...]:
        is_own = self.unit is self.kernel.unit
        findings = self.kernel.explorer.findings if is_own else self.unit.findings
        return tuple(each.rule for each in findings if each.instruction == self.index)

    @property
    def source(self) -> str:
        place = self.instruction.origin.location
        text = self.kernel.explorer.document.sources.get(place.file, "") if place else ""
        return "".join(text.split("\n")[place.line - 1 : place.line]).strip() if place else ""

    @property
    def access(self) -> str:
        return brief_send(self.instruction, self.unit.interface) or ""

    @property
    def binding(self) -> int | None:
        message = self.instruction.message
        return message.surface if message else None

    @property
    def executions(self) -> int | None:
        return profiled[0] if (profiled := self._profiled()) else None

    @property
    def active(self) -> int | None:
        profiled = self._profiled()
        return round(100 * profiled[1]) if profiled and profiled[0] else None

    @property
    def dst(self) -> "OperandFacts | None":
        return self._operand("dst")

    @property
    def src0(self) -> "OperandFacts | None":
        return self._operand("src0")

    @property
    def src1(self) -> "OperandFacts | None":
        return self._operand("src1")

    @property
    def src2(self) -> "OperandFacts | None":
        return self._operand("src2")


@dataclass
class OperandFacts:
    instruction: Instruction
    name: str
    operand: Operand
    target: Target

    @property
    def text(self) -> str:
        return format_operand(self.instruction, self.name)

    @property
    def type(self) -> str:
        return self.operand.type.suffix

    @property
    def size(self) -> int:
        return self.operand.type.size

    @property
    def immediate(self) -> int | None:
        operand = self.operand
        if not isinstance(operand, Immediate):
            return None
        bits = 8 * operand.type.size
        has_sign = operand.type.is_signed and not operand.type.is_vector
        return operand.bits - (1 << bits) if has_sign and operand.bits >> bits - 1 else operand.bits

    @property
    def register(self) -> str | None:
        operand = self.operand
        return None if isinstance(operand, Immediate) else format_register(operand.register)

    @property
    def registers(self) -> int | None:
        operand = self.operand
        descriptors = self.instruction.descriptors
        if isinstance(operand, Immediate) or not isinstance(operand.register, Register):
            return None
        if descriptors:
            return descriptors.lengths.get(self.name)
        span = extent(self.instruction, self.name, operand, self.target)
        count = span[-1] // self.target.grf_bytes - span[0] // self.target.grf_bytes + 1
        return count if operand.register.file is RegisterFile.GRF else 0

    @property
    def offsets(self) -> tuple[int, ...]:
        has_lanes = self.instruction.opcode.form in (Form.BASIC, Form.TERNARY)
        if isinstance(self.operand, Immediate) or not has_lanes:
            return ()
        return lane_offsets(self.operand, self.instruction.exec_size)

    @property
    def elements(self) -> tuple[int, ...]:
        return tuple(offset // self.size for offset in self.offsets)

    @property
    def scalar(self) -> bool:
        return len(set(self.offsets)) == 1

    @property
    def stride(self) -> int | None:
        return self.operand.stride if isinstance(self.operand, Destination) else None

    @property
    def negated(self) -> bool:
        return not isinstance(self.operand, Immediate | Destination) and self.operand.negate


def facts_of(holder: type) -> list[str]:
    return [name for name, member in vars(holder).items() if isinstance(member, property)]
