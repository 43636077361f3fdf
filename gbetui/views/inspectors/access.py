"""The Access inspector: a send's lanes, drawn over the cache lines or the banks that they touch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from backend.base.wording import counted
from backend.isa.describe import brief_send
from backend.isa.memory import BANK_BYTES, CACHE_LINE_BYTES, LOCAL_BANKS, Space
from gbetui.document.settings import Stage
from gbetui.model.cost_map import CostMap
from gbetui.model.figures import percent
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, clickable, fill, padded, paragraph, text_of, width_of
from gbetui.run.profile.data import Access

_CELL = 4  # columns for a dword
_LINE_DWORDS = CACHE_LINE_BYTES // BANK_BYTES
_UNUSED = Span(" ·  ", "rule")
_CAPTION = [Span("simulated", "warning bold")]

Lanes = tuple[int, ...]  # those that touch a dword


def access_sheet(costs: CostMap, area: Viewport) -> Sheet:
    """The sends at the cursor, the most wasteful first. Where there is none, a list of all."""
    accesses = costs.profile.accesses
    here = [position for position in costs.positions(*costs.cursor) if position in accesses]
    return _sheet(costs, (*here,), area)


@lru_cache(maxsize=64)
def _sheet(costs: CostMap, here: tuple[int, ...], area: Viewport) -> Sheet:
    if not here:
        return Sheet(_all_sends(costs, area.width), _CAPTION)
    lines: list[Spans] = []
    for first, *others in _alike(costs, here):
        title, *picture = access_picture(costs, first, area)
        lines += [[*title, *_more(others)], *picture, []]
    return Sheet(lines[:-1], _CAPTION)


def _alike(costs: CostMap, positions: Sequence[int]) -> list[list[int]]:
    """Sends that would be described in the same words, as in an unrolled loop."""
    groups = defaultdict(list)
    for position in _worst_first(costs, positions):
        words = text_of(_title(costs, position)), _pattern(costs.profile.accesses[position])
        groups[words].append(position)
    return [*groups.values()]


def _more(others: Sequence[int]) -> Spans:
    return [Span(f"  +{len(others):,} alike", "comment")] if others else []


def _worst_first(costs: CostMap, positions: Sequence[int]) -> list[int]:
    def badness(position: int) -> tuple[int, int]:
        each = costs.profile.instructions[position]
        lines = each.cache_lines - each.fewest_cache_lines
        return lines + each.bank_conflicts - each.fewest_bank_conflicts, costs.weights[position]

    return sorted(positions, key=badness, reverse=True)


def _all_sends(costs: CostMap, width: int) -> list[Spans]:
    groups = _alike(costs, [*costs.profile.accesses])
    if not groups:
        return [[Span("The run made no access to a buffer or to local memory.", "muted")]]
    words = "No access at the cursor has a picture. These have, the most wasteful first:"
    titles = [[*_title(costs, first), *_more(others)] for first, *others in groups]
    return [*paragraph(words, width, "muted"), *titles]


def _title(costs: CostMap, position: int) -> Spans:
    access = costs.profile.accesses[position]
    code = costs.explorer.code(Stage.REGS)
    assert code
    line = code.lines[code.row_of[position]]
    place = f"line {line[1]}" if line else code.offset(code.row_of[position])
    what = brief_send(code.instructions[position], code.unit.interface) or ""
    if access.memory.removesuffix(" memory") not in what:
        what = f"{what.split()[0]} {access.memory}"
    verdict, is_wasteful = _verdict(access)
    spans = [
        Span("✗ " if is_wasteful else "✓ ", "error bold" if is_wasteful else "good"),
        Span(f"{place} ", "muted"),
        Span(what, "string italic"),
        Span(f"  {verdict}", "bold"),
    ]
    return clickable(spans, f"costly_instruction({position})")


def _verdict(access: Access) -> tuple[str, bool]:
    """And whether fewer would do."""
    if access.space is Space.LOCAL:
        count = access.bank_conflicts
        fewest = access.fewest_bank_conflicts
        words = counted(count, "bank conflict") if count else "no bank conflict"
    else:
        count = access.cache_lines
        fewest = access.fewest_cache_lines
        words = counted(count, "cache line")
    if count > fewest:
        return f"{words}, where {fewest or 'none'} would do", True
    return f"{words}, the fewest possible" if count else words, False


def access_picture(costs: CostMap, position: int, area: Viewport) -> list[Spans]:
    access = costs.profile.accesses[position]
    runs = costs.profile.instructions[position].instructions
    group = ",".join(map(str, access.group))
    one = "The worst" if _verdict(access)[1] else "One"
    which = f"{one} of {runs:,} executions" if runs > 1 else "Its one execution"
    words = f"{_pattern(access)} {which}: thread {access.thread} of group {group}."
    note = paragraph(words, area.width, "muted")
    picture = _picture(access, Viewport(area.width, area.height - 1))
    return [_title(costs, position), *picture, *note]


def _pattern(access: Access) -> str:
    size = counted(sum(map(len, access.spans)), "byte")
    if access.is_block:
        return f"One block of {size}."
    active = [(lane, at) for lane, at in enumerate(access.offsets) if at is not None]
    steps = {(b - a) / (n - m) for (m, a), (n, b) in pairwise(active)}
    words = f"{counted(len(active), 'lane')} of {size}"
    if steps == {0}:
        return f"{words}, all at one address."
    if len(steps) == 1 and (step := steps.pop()).is_integer():
        return f"{words}, with a stride of {step:,.0f}."
    return f"{words}."


def _picture(access: Access, area: Viewport) -> list[Spans]:
    by_dword: dict[int, set[int]] = defaultdict(set)
    used: dict[int, set[int]] = defaultdict(set)  # bytes, by line
    for lane, start in enumerate(access.offsets):
        for byte in () if start is None else (start + n for span in access.spans for n in span):
            by_dword[byte // BANK_BYTES].add(lane)
            used[byte // CACHE_LINE_BYTES].add(byte)
    lanes = {dword: (*sorted(each),) for dword, each in sorted(by_dword.items())}
    if access.space is Space.LOCAL:
        return _banks(access, lanes, area.height)
    return _cache_lines(access, lanes, {line: len(used[line]) for line in sorted(used)}, area)


def _cells(row: Sequence[Lanes], is_block: bool, roles: Sequence[str]) -> Spans:
    """Neighbouring dwords of one lane share a box."""
    spans = []
    for (lanes, role), run in groupby(zip(row, roles, strict=True)):
        count = len([*run])
        if not lanes:
            spans += [_UNUSED] * count
            continue
        name = "" if is_block else f"{lanes[0]}{'…' * (len(lanes) > 1)}"
        text = f"[{name.ljust(count * _CELL - 2)}]"[: count * _CELL]
        spans.append(Span(text, f"text {fill(role, 45 if lanes[0] % 2 else 30)}"))
    return spans


def _cache_lines(
    access: Access, lanes: Mapping[int, Lanes], used: Mapping[int, int], area: Viewport
) -> list[Spans]:
    """A row for each line. If they are too many for that, small ones stand in columns."""
    role = "hot" if _verdict(access)[1] else "good"
    labels = {line: f"{line * CACHE_LINE_BYTES:#x}" for line in used}
    digits = max(len("offset"), *map(len, labels.values())) + 1
    rows = {
        line: [lanes.get(line * _LINE_DWORDS + n, ()) for n in range(_LINE_DWORDS)] for line in used
    }
    ruler = "".join(f"+{n * BANK_BYTES}".ljust(4 * _CELL) for n in range(0, _LINE_DWORDS, 4))
    large = [[Span(f"{'offset':<{digits}}{ruler} used", "muted")]]
    small = []
    for line, row in rows.items():
        label = Span(labels[line].ljust(digits), "muted")
        share = Span(percent(used[line] / CACHE_LINE_BYTES).rjust(5))
        large.append([label, *_cells(row, access.is_block, [role] * len(row)), share])
        dots = [Span("█", role) if each else Span("·", "muted") for each in row]
        owners = sorted({lane for each in row for lane in each})
        small.append([label, *dots, Span(f" {owners[0]}{'…' * (len(owners) > 1)}")])
    if len(large) <= area.height and width_of(large[0]) <= area.width:
        return large
    width = digits + _LINE_DWORDS + len(" 10… ")
    columns = max(area.width // width, 1)
    height = -(-len(small) // columns)
    of_all = percent(sum(used.values()) / (len(used) * CACHE_LINE_BYTES))
    legend = f"Each strip is a cache line, then its lane. █ is used: {of_all} of their bytes."
    return [
        *([s for each in small[y::height] for s in padded(each, width)] for y in range(height)),
        *paragraph(legend, area.width, "muted"),
    ]


def _banks(access: Access, lanes: Mapping[int, Lanes], height: int) -> list[Spans]:
    """A bank serves one dword in a turn, so each further dword in it goes a row down."""
    stacks = [
        [each for dword, each in lanes.items() if dword % LOCAL_BANKS == bank]
        for bank in range(LOCAL_BANKS)
    ]
    fewest = access.fewest_bank_conflicts + 1
    depth = max(map(len, stacks))
    shown = depth if depth < height - 1 else max(height - 3, 2)
    banks = "".join(f" {bank}".ljust(_CELL) for bank in range(LOCAL_BANKS))
    lines = [[Span(f"{'bank':<8}{banks}", "muted")]]
    for turn in range(min(shown, depth)):
        row = [stack[turn] if turn < len(stack) else () for stack in stacks]
        roles = ["good" if turn < fewest else "hot"] * LOCAL_BANKS
        label = Span(f"turn {turn + 1}".ljust(8), "muted")
        lines.append([label, *_cells(row, access.is_block, roles)])
    if shown < depth:
        more = (f"+{len(stack) - shown}" if len(stack) > shown else "" for stack in stacks)
        counts = Span("".join(each.ljust(_CELL) for each in more), "hot bold")
        lines.append([Span(f"… to {depth}".ljust(8), "muted"), counts])
    return lines
