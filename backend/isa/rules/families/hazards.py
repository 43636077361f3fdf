"""Missing waits. They lie between instructions, so backend/isa/scoreboard finds them."""

from collections.abc import Iterator

from backend.base.errors import Finding
from backend.isa.instruction import Instruction
from backend.isa.operands import Immediate, Register
from backend.isa.printer import format_annotation, format_register
from backend.isa.rules.analysis import mnemonic_of
from backend.isa.rules.rule import FROM_XE, RuleFamily
from backend.isa.scoreboard.analysis import Walk
from backend.isa.scoreboard.annotating import mending_annotation
from backend.isa.scoreboard.flow import instruction_starts
from backend.isa.scoreboard.unfinished import Conflict, Hazard
from backend.isa.scoreboard.usage import bytes_of, describe_bytes, grf_addresses

FAMILY = RuleFamily("Scoreboard hazards")

_RULES = {
    Conflict.READ_AFTER_WRITE: FAMILY.declare(
        "scoreboard-read-after-write",
        "An instruction that reads what an earlier one writes waits for it to finish.",
        FROM_XE,
    ),
    Conflict.WRITE_AFTER_WRITE: FAMILY.declare(
        "scoreboard-write-after-write",
        "An instruction that writes what an earlier one writes waits for it to finish, "
        "unless both run in one pipe.",
        FROM_XE,
    ),
    Conflict.WRITE_AFTER_READ: FAMILY.declare(
        "scoreboard-write-after-read",
        "An instruction that writes what an earlier one reads waits until it is read, "
        "unless both run in one pipe or unit.",
        FROM_XE,
    ),
    Conflict.CONTROL_REGISTER: FAMILY.declare(
        "scoreboard-control-register",
        "An instruction that names cr0 or sr0 waits for every pipe, and the next waits for it.",
        FROM_XE,
    ),
}
_NO_TOKEN = FAMILY.declare(
    "scoreboard-no-token",
    "An instruction that finishes out of order takes a token, if a later one must wait for it.",
    FROM_XE,
)

# What the later instruction does to the bytes, and what the earlier one may do.
_PHRASES = {
    Conflict.READ_AFTER_WRITE: ("reads", "may not have written yet"),
    Conflict.WRITE_AFTER_WRITE: ("writes", "may overwrite afterwards"),
    Conflict.WRITE_AFTER_READ: ("overwrites", "may not have read yet"),
}


def hazard_findings(walk: Walk) -> Iterator[Finding]:
    """Without legal forms. One for a missing token is out of order: it is the earlier one's."""
    starts = instruction_starts(walk.instructions)
    without_token = set()
    for position, hazard in walk.hazards():
        if hazard.pipe or hazard.token is not None:
            yield _missing_wait(walk, position, hazard, starts[hazard.earlier])
        elif hazard.earlier not in without_token:
            without_token.add(hazard.earlier)
            yield _missing_token(walk, position, hazard, starts[position])


def _missing_wait(walk: Walk, position: int, hazard: Hazard, earlier_start: int) -> Finding:
    instruction = walk.instructions[position]
    subject = f"this {mnemonic_of(instruction)}"
    earlier = _named(walk.instructions[hazard.earlier], earlier_start)
    if hazard.earlier >= position:
        earlier += ", from an earlier round or call,"
    operand = None
    addresses: tuple[int, ...] = ()
    if hazard.conflict is not Conflict.CONTROL_REGISTER:
        does, may = _PHRASES[hazard.conflict]
        shared = describe_bytes(hazard.touched, walk.target)
        problem = f"{subject} {does} {shared}, which {earlier} {may}"
        reads = hazard.conflict is Conflict.READ_AFTER_WRITE
        operand, addresses = _blamed(walk, position, hazard.touched, reads)
    elif register := walk.usages[position].control_register:
        problem = f"{subject} uses {format_register(register)} while {earlier} may be unfinished"
    else:
        register = walk.usages[hazard.earlier].control_register
        assert register
        problem = f"{subject} may start while {earlier} still uses {format_register(register)}"
    wait = format_annotation(mending_annotation(hazard, walk.target))
    return Finding(
        _RULES[hazard.conflict].id,
        f"{problem}: wait with {{{wait}}}",
        instruction.origin.location,
        position,
        operand,
        addresses,
        other_instruction=hazard.earlier,
    )


def _missing_token(walk: Walk, later: int, hazard: Hazard, later_start: int) -> Finding:
    instruction = walk.instructions[hazard.earlier]
    does, _ = _PHRASES[hazard.conflict]
    reads = hazard.conflict is Conflict.WRITE_AFTER_READ
    return Finding(
        _NO_TOKEN.id,
        f"this {mnemonic_of(instruction)} finishes out of order but takes no token, so "
        f"{_named(walk.instructions[later], later_start)}, which {does} "
        f"{describe_bytes(hazard.touched, walk.target)}, cannot wait for it",
        instruction.origin.location,
        hazard.earlier,
        *_blamed(walk, hazard.earlier, hazard.touched, reads),
        other_instruction=later,
    )


def _named(instruction: Instruction, start: int) -> str:
    """A line of OpenCL C has many instructions, so only a line of assembly can name one."""
    origin = instruction.origin
    place = origin.at_line if origin.rule == "assembly" else f" at offset 0x{start:04x}"
    return f"the {mnemonic_of(instruction)}{place}"


def _blamed(
    walk: Walk, position: int, touched: int, is_source: bool
) -> tuple[str | None, tuple[int, ...]]:
    """The first operand that has any of those bytes, and the ones that it has."""
    instruction = walk.instructions[position]
    addresses = walk.usages[position].addresses
    for name, operand in instruction.operands():
        if isinstance(operand, Immediate) or is_source == (name == "dst"):
            continue
        if shared := touched & bytes_of(instruction, name, operand, walk.target, addresses):
            is_direct = isinstance(operand.register, Register)
            return name, grf_addresses(shared, walk.target) if is_direct else ()
    return None, ()
