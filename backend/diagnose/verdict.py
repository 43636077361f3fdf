"""The answer of a bisection."""

from dataclasses import dataclass
from enum import StrEnum

from backend.base.provenance import Origin
from backend.ir import instruction as ir
from backend.ir import printer as ir_printer
from backend.isa import instruction as gen
from backend.isa import printer as gen_printer

Instruction = ir.Instruction | gen.Instruction


class VerdictKind(StrEnum):
    SAME = "same"
    DIFFERS = "differs"
    ORDER_DEPENDENT = "order-dependent"
    UNDEFINED = "undefined"
    UNFINISHED = "unfinished"
    STOPPED = "stopped"


_HEADLINES = {
    VerdictKind.SAME: "the result is the same after every pass",
    VerdictKind.DIFFERS: "the first pass that goes wrong is {}",
    VerdictKind.ORDER_DEPENDENT: "the result depends on thread order, so no pass is blamed",
    VerdictKind.UNDEFINED: "the kernel's behaviour is undefined, so no pass is blamed",
    VerdictKind.UNFINISHED: "the kernel does not end within the step limit, so no pass is blamed",
    VerdictKind.STOPPED: "stopped before every pass was run",
}


class State(StrEnum):
    REFERENCE = "reference"
    SAME = "same"
    UNCHANGED = "unchanged"  # the pass left the code as it was, so nothing ran
    DIFFERS = "differs"
    NOT_RUN = "not run"


@dataclass(frozen=True, slots=True)
class Cited:
    """An instruction, as one pass left it."""

    pass_index: int
    text: str
    origin: Origin


def cite(pass_index: int, instruction: Instruction) -> Cited:
    if isinstance(instruction, ir.Instruction):
        text = ir_printer.format_instruction(instruction)
    else:
        text = " ".join(gen_printer.format_instruction(instruction).split())
    return Cited(pass_index, text, instruction.origin)


@dataclass(frozen=True, slots=True)
class Evidence:
    instruction: Cited
    what: str = ""  # that goes wrong there
    work_item: tuple[int, ...] | None = None  # its global id
    lane: int | None = None
    before: Cited | None = None  # what did this work before the pass
    writer: Cited | None = None  # of the register that holds the wrong value


@dataclass(frozen=True, slots=True)
class Verdict:
    kind: VerdictKind
    passes: tuple[tuple[str, State], ...]  # each pass in turn
    details: tuple[str, ...] = ()
    evidence: Evidence | None = None

    @property
    def blamed(self) -> str | None:
        return next((name for name, state in self.passes if state is State.DIFFERS), None)

    @property
    def headline(self) -> str:
        return _HEADLINES[self.kind].format(self.blamed)
