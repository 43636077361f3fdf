"""What a branch does to the mask, in words that hold whatever the data are."""

from typing import NamedTuple

from backend.isa.instruction import BranchTarget, Instruction, Label
from backend.isa.opcodes import Opcode
from backend.isa.printer import format_flag
from backend.isa.targets import Target


class MaskChange(NamedTuple):
    """Each field says which lanes."""

    before: str
    after: str
    parked: str = ""  # by this branch
    jump: str = ""  # when the thread goes elsewhere than to the next instruction


_ARRIVING = "the lanes that are running"
_NO_LANE = "no lane"


def mask_change(branch: Instruction, target: Target) -> MaskChange | None:
    """None if it is no branch, or one of the rare ones that cannot be told in a few words."""
    passing, failing = _split(branch)
    jip = _place(branch.jip)
    uip = _place(branch.uip)
    skip = f"to {jip}, if no lane is left"
    is_predicated = branch.predicate is not None

    def parks(lanes: str, until: str) -> str:
        return "" if lanes == _NO_LANE else f"{lanes}, until {until}"

    match branch.opcode:
        case Opcode.IF if not branch.branch_control:
            return MaskChange(_ARRIVING, passing, parks(failing, jip), skip)
        case Opcode.ELSE if not branch.branch_control:
            waking = "the lanes that the if parked"
            return MaskChange("the lanes that passed the if", waking, parks(passing, jip), skip)
        case Opcode.ENDIF | Opcode.JOIN:
            return MaskChange(_ARRIVING, "those, and the lanes that are parked until here")
        case Opcode.GOTO if not branch.branch_control:
            leaving, staying = (
                (passing, failing) if target.goto_takes_passing else (failing, passing)
            )
            return MaskChange(_ARRIVING, staying, parks(leaving, uip), skip)
        case Opcode.WHILE | Opcode.GOTO:
            top = jip if branch.opcode is Opcode.WHILE else uip
            jump = f"to {top}; if no lane is left, the loop ends and its parked lanes wake"
            return MaskChange(_ARRIVING, passing, parks(failing, "the loop ends"), jump)
        case Opcode.BREAK:
            return MaskChange(_ARRIVING, failing, parks(passing, "the loop ends"), skip)
        case Opcode.CONT:
            return MaskChange(_ARRIVING, failing, parks(passing, "the end of this round"), skip)
        case Opcode.HALT:
            return MaskChange(_ARRIVING, failing, parks(passing, uip), skip)
        case Opcode.JMPI:
            when = f", if the predicate on {format_flag(branch.flag)} holds" * is_predicated
            return MaskChange(_ARRIVING, "the same lanes", jump=f"to {jip}{when}")
    return None


def _split(branch: Instruction) -> tuple[str, str]:
    """The lanes that pass the predicate, and those that fail it."""
    predicate = branch.predicate
    if predicate is None:
        return "all of those", _NO_LANE
    flag = format_flag(branch.flag)
    if predicate.reduction:
        test = f"{'~' * predicate.inverted}{flag}.{predicate.reduction}"
        return f"those for which {test} holds", f"those for which {test} fails"
    are_set = f"those whose bit of {flag} is 1"
    are_clear = f"those whose bit of {flag} is 0"
    return (are_clear, are_set) if predicate.inverted else (are_set, are_clear)


def _place(place: BranchTarget | None) -> str:
    if place is None:
        return "the address in src0"
    return place.name if isinstance(place, Label) else f"byte {place:+} from here"
