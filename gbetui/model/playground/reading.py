"""What a text means: its instructions and their places, or its error."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from backend.base.errors import Error, Finding
from backend.base.reading import encode_text
from backend.encode.encoder import encode_each
from backend.isa.printer import format_instruction
from gbetui.document.model import Unit
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings, Stage
from gbetui.model.explorer import Explorer
from gbetui.model.legality import objections
from gbetui.model.lexers import lines_inside_comments
from gbetui.model.listings import uncompacted
from gbetui.model.mending import MovedResults, moved_results
from gbetui.model.playground.editor import Lines
from gbetui.model.playground.fields import statements_in
from gbetui.model.wait_arrows import WaitArrows

_MAX_BROKEN_LINES = 20
_MAX_LINES_REREAD = 20_000  # each broken line has the text read once more


@dataclass(eq=False)
class Reading:
    """With neither an explorer nor an error, the text has no instruction."""

    lines: Lines
    target: str
    explorer: Explorer | None = None
    error: Error | None = None
    positions: dict[int, list[int]] = field(default_factory=dict)  # of each row's instructions
    rows_in_comments: set[int] = field(default_factory=set)
    # With an error: the text without its broken lines, and the findings that cannot depend on them
    rest: "Reading | None" = None

    @property
    def unit(self) -> Unit | None:
        return self.explorer.unit if self.explorer else None

    def place_of(self, position: int) -> tuple[int, int]:
        """The row and the column where that instruction starts."""
        assert self.unit
        location = self.unit.instructions[position].origin.location
        assert location
        return location.line - 1, location.column - 1

    def findings_at(self, position: int | None) -> Sequence[Finding]:
        code = self.explorer.code(Stage.REGS) if self.explorer else None
        return code.findings.get(position, ()) if code and position is not None else ()

    def wait_arrows(self, position: int | None) -> WaitArrows | None:
        """In rows of the text. None if the target has no scoreboard."""
        waits = self.explorer.waits if self.explorer else None
        if waits is None:
            return None
        partners = [] if position is None else waits.partners(position)
        return WaitArrows(position, partners, lambda each: self.place_of(each)[0])

    def legal_form(self, position: int | None) -> str | None:
        """The checker's suggestion. An instruction that cannot be compacted loses that option."""
        findings = self.findings_at(position)
        if not findings or self.unit is None or position is None:
            return None
        if suggestion := next((each.suggestion for each in findings if each.suggestion), None):
            return suggestion
        marked = self.unit.instructions[position]
        plain = uncompacted(marked)
        if plain == marked or plain.jip is not None or findings[0].rule != "no-encoding":
            return None
        encoded = next(iter(encode_each([plain], self.unit.target)))
        return format_instruction(plain) if isinstance(encoded, bytes) else None

    def moved_results(self, position: int | None) -> MovedResults | None:
        if self.unit is None or position is None:
            return None
        findings = self.findings_at(position)
        return moved_results(self.unit.instructions, position, findings, self.unit.target)

    def position_at(self, row: int, column: int) -> int | None:
        positions = self.positions.get(row, [])
        begun = [each for each in positions if self.place_of(each)[1] <= column]
        return begun[-1] if begun else next(iter(positions), None)


def read(lines: Lines, name: str, target: str) -> Reading:
    reading = _read(lines, name, target)
    if reading.error:
        reading.rest = _read_rest(reading, name)
    return reading


def _read_rest(broken: Reading, name: str) -> Reading | None:
    reading = broken
    for _ in range(min(_MAX_BROKEN_LINES, _MAX_LINES_REREAD // len(broken.lines))):
        line = reading.error.line if reading.error else None
        lines = reading.lines
        if not line or line > len(lines) or not lines[line - 1]:
            break
        reading = _read((*lines[: line - 1], "", *lines[line:]), name, broken.target, True)
    return reading if reading.unit else None


def _own_findings(unit: Unit) -> list[Finding]:
    """Those that an instruction has whatever stands around it. A hazard is not among them."""

    def is_own(finding: Finding) -> bool:
        if finding.instruction is None:
            return False
        found = objections(unit.instructions[finding.instruction], unit.target)
        return any(each.rule == finding.rule for each in found)

    return [*filter(is_own, unit.findings)]


def _read(lines: Lines, name: str, target: str, has_gaps: bool = False) -> Reading:
    text = "\n".join(lines)
    path = str(PurePath(name).with_suffix(".asm"))
    reading = Reading(lines, target)
    reading.rows_in_comments = {line - 1 for line in lines_inside_comments(text)}
    document = open_data(path, encode_text(text), Settings(target=target))
    if error := document.error:
        code = (line for row, line in enumerate(lines) if row not in reading.rows_in_comments)
        reading.error = error if error.line or any(map(statements_in, code)) else None
        return reading
    unit = document.unit(None)
    if has_gaps:
        unit.findings = _own_findings(unit)
    reading.explorer = Explorer(document, unit)
    for position in range(len(unit.instructions)):
        reading.positions.setdefault(reading.place_of(position)[0], []).append(position)
    return reading
