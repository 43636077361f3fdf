"""The Waits inspector: what the cursor's instruction waits for, and what waits for it."""

from collections.abc import Iterator, Sequence

from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.listings import instruction_spans
from gbetui.model.sheet import NO_INSTRUCTION, Sheet, Viewport
from gbetui.model.spans import Span, Spans, clickable, paragraph
from gbetui.model.wait_arrows import Partner, Tie
from gbetui.model.waits import WaitIndex

_MOST_LISTED = 24  # under one title
_MOST_IN_BRIEF = 3
_LEAD_COLUMNS = 10
_IDLE = "names no instruction that the checker takes to be unfinished here"


def waits_sheet(explorer: Explorer, area: Viewport) -> Sheet:
    focus = explorer.focus(Stage.REGS)
    waits = explorer.waits
    if not explorer.target.has_scoreboard:
        text = f"On {explorer.target.name} the hardware waits for registers by itself."
        return Sheet(paragraph(f"{text} Annotations came with Xe.", area.width, "muted"))
    if focus is None or waits is None:
        return NO_INSTRUCTION
    position = focus.position
    hazards = [*waits.hazards(position)]
    awaited = [*waits.awaited(position)]
    waiters = [*waits.waiters(position)]
    idle = [*_idle_lines(waits, position, area.width)]

    def page(is_full: bool) -> list[Spans]:
        def listed(partners: Sequence[Partner]) -> Iterator[Spans]:
            for partner in partners[:_MOST_LISTED]:
                yield from _sentence(partner, area.width)
                if is_full:
                    yield cited(explorer, partner.position, " " * _LEAD_COLUMNS)
            if rest := partners[_MOST_LISTED:]:
                yield [Span(f"{'':{_LEAD_COLUMNS}}and {len(rest):,} more", "muted")]

        lines = [instruction_spans(focus.instruction, focus.findings)] if is_full else []
        lines += [*listed(hazards), *listed(awaited), *idle]
        if not (awaited or idle):
            lines.append([Span("No annotation makes it wait for an earlier instruction.", "muted")])
        lines += paragraph(waits.where_it_runs(position), area.width, "muted")
        return [*lines, *listed(waiters)]

    full = page(is_full=True)
    return Sheet(full if len(full) <= area.height else page(is_full=False))


def brief_waits(explorer: Explorer, position: int, width: int) -> list[Spans]:
    """For the region picture: what the annotation waits for, the needed waits first."""
    if (waits := explorer.waits) is None:
        return []
    awaited = [*waits.awaited(position)]
    needed = {each.annotation for each in awaited if each.is_needed}
    telling = [each for each in awaited if each.is_needed or each.annotation not in needed]
    lines = [line for each in telling[:_MOST_IN_BRIEF] for line in _sentence(each, width)]
    if rest := telling[_MOST_IN_BRIEF:]:
        more = f"{'':{_LEAD_COLUMNS}}and {len(rest):,} more, in Waits"
        lines.append([Span(more, "muted", "inspect('WAITS')")])
    return [*lines, *_idle_lines(waits, position, width)]


def cited(explorer: Explorer, position: int, indent: str) -> Spans:
    """An instruction after its place. A click goes there."""
    assert explorer.unit and explorer.waits
    place = Span(f"{indent}{explorer.waits.place(position)}  ", "muted")
    spans = instruction_spans(explorer.unit.instructions[position])
    return clickable([place, *spans], f"instruction({position})")


def _sentence(partner: Partner, width: int) -> list[Spans]:
    lead = Span(partner.short_label.ljust(_LEAD_COLUMNS), partner.tie.role)
    lines = paragraph(partner.text, width, "" if partner.is_needed else "muted", [lead], True)
    return [clickable(line, f"instruction({partner.position})") for line in lines]


def _idle_lines(waits: WaitIndex, position: int, width: int) -> Iterator[Spans]:
    for part in waits.idle_parts(position):
        lead = Span(f"  {part}".ljust(_LEAD_COLUMNS), Tie.AWAITED.role)
        yield from paragraph(_IDLE, width, "muted", [lead], hanging=True)
