"""A whole compilation as one HTML page that needs no other file."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from hashlib import sha256
from html import escape
from itertools import accumulate, groupby
from pathlib import Path, PurePath
from string import Template

from backend.base.errors import Error, Finding, Location
from backend.base.wording import counted
from gbetui.base.text import printable_line
from gbetui.document.folders import shareable_options
from gbetui.document.model import Document, Unit
from gbetui.document.settings import Stage
from gbetui.model.cost_map import CostMap
from gbetui.model.explorer import Explorer
from gbetui.model.listings import Listing
from gbetui.model.sheet import Sheet, Viewport, joined
from gbetui.model.spans import Span, Spans
from gbetui.model.value_names import source_names
from gbetui.run.result import Result
from gbetui.views.export.screens import FONTS, colours_of, font_of
from gbetui.views.inspectors.access import access_picture
from gbetui.views.inspectors.bits import bits_sheet
from gbetui.views.inspectors.findings import error_lines, warning_lines
from gbetui.views.inspectors.profile import estimate_caption, profile_summary
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.palette import TINT_COUNT, Palette, palette_for

FORMAT_VERSION = 1
MAX_INSTRUCTIONS = 10_000
MAX_SOURCE_LINES = 50_000
_VIEWPORT = Viewport(width=100, height=1000)
_PROFILE_COLUMNS = 72
_BAR_COLUMNS = 5
_REGIONS = partial(regions_sheet, is_brief=True)
_PICTURES: dict[Stage, Callable[[Explorer, Viewport], Sheet]] = {
    Stage.SELECT: _REGIONS,
    Stage.REGS: _REGIONS,
    Stage.BINARY: bits_sheet,
}
_FOLDER = Path(__file__).parent
_NAMED_COLOURS = ("background", "bar", "text", "muted", "rule", "accent", "error")
_TINTS = [f"tint{number}" for number in range(TINT_COUNT)]


def html_page(document: Document, units: Sequence[Unit], run: Result | None = None) -> str:
    """`run` is one of the first kernel. The page gets its findings and its profile."""
    _refuse_too_much(document, units)
    page = _Page()
    for number, unit in enumerate(units or [None]):
        explorer = Explorer(document, unit)
        if unit and explorer.names:
            explorer.names.in_source = source_names(unit.build)
        own_run = None if number else run
        explorer.set_run_findings(own_run.findings if own_run else ())
        page.add(explorer, own_run)
    script = (_FOLDER / "page.js").read_text(encoding="utf-8")
    data = {"version": FORMAT_VERSION, "kernels": page.kernels, "lines": [*page.picture_lines]}
    return Template((_FOLDER / "page.html").read_text(encoding="utf-8")).substitute(
        title=_text(PurePath(document.path).name),
        kernels="".join(f"<option>{_text(unit.name)}</option>" for unit in units),
        profile=page.profile,
        sections="\n".join(page.sections),
        style=(_FOLDER / "page.css").read_text(encoding="utf-8") + page.styles.sheet(),
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("</", r"<\/"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _refuse_too_much(document: Document, units: Sequence[Unit]) -> None:
    place = Location(document.path)
    advice = "; choose a kernel with --kernel" if len(units) > 1 else ""
    lines = sum(text.count("\n") for text in document.sources.values()) * max(len(units), 1)
    for count, limit, what in (
        (sum(len(unit.instructions) for unit in units), MAX_INSTRUCTIONS, "instructions"),
        (lines, MAX_SOURCE_LINES, "source lines"),
    ):
        if count > limit:
            raise Error(f"a page holds {limit:,} {what} at most, not {count:,}{advice}", place)


def _text(text: str) -> str:
    return escape(printable_line(text))


class _Page:
    """A kernel's rows are numbered through all its stages. The script gets them by number."""

    def __init__(self) -> None:
        self.styles = _Styles()
        self.sections: list[str] = []
        self.profile = ""
        self.kernels: list[dict[str, object]] = []
        self.picture_lines: dict[str, int] = {}  # most recur, so each is stored once

    def add(self, explorer: Explorer, run: Result | None) -> None:
        costs = CostMap(explorer, run.profile) if run and run.profile else None
        listings = explorer.listings
        starts = accumulate(map(len, listings.values()), initial=0)
        firsts = dict(zip(listings, starts, strict=False))
        start = firsts.get(explorer.stage, 0) + explorer.row
        for listing in listings.values():
            listing.fold_all_but(set(listing.calls.values()))
        links = []
        pictures = []
        for stage, listing in listings.items():
            for row in range(len(listing)):
                explorer.move_to(stage, row)
                links.append([firsts[s] + n for s, rows in explorer.linked.items() for n in rows])
                pictures.append(self._picture(explorer, costs))
        self.kernels.append({"start": start, "links": links, "pictures": pictures})
        panes = "".join(self._pane(stage, listing, costs) for stage, listing in listings.items())
        if run and costs:
            self.profile = self._profile(costs, run, firsts[Stage.REGS])
        self.sections.append(
            f'<section class="kernel"><p class="summary">{self._markup(_summary(explorer))}</p>'
            f'<div class="panes">{panes}</div>{self._problems(explorer, firsts)}</section>'
        )

    def _profile(self, costs: CostMap, run: Result, first_row: int) -> str:
        """A click on advice goes to its instruction. `first_row` is the number of Regs's first."""
        code = costs.explorer.code(Stage.REGS)
        assert code
        links = {
            f"advice({number})": f' data-row="{first_row + code.row_of[each.instruction]}"'
            for number, each in enumerate(costs.profile.advice)
        }
        lines = "\n".join(
            f"<span{links.get(line[0].action, '')}>{self._markup(line)}</span>"
            for line in profile_summary(costs, _PROFILE_COLUMNS, run.launch)
        )
        caption = self._markup(estimate_caption(costs.profile))
        return f'<div id="profile"><h2>Profile<small>{caption}</small></h2><pre>{lines}</pre></div>'

    def _picture(self, explorer: Explorer, costs: CostMap | None) -> list[int]:
        """In Regs, a send's access comes before its regions."""
        make = _PICTURES.get(explorer.stage)
        if make is None or (focus := explorer.focus(explorer.stage)) is None:
            return []
        page = make(explorer, _VIEWPORT).page
        if costs and explorer.stage is Stage.REGS and focus.position in costs.profile.accesses:
            page = joined([access_picture(costs, focus.position, _VIEWPORT), [[]], page])
        known = self.picture_lines
        return [known.setdefault(self._markup(page[n]), len(known)) for n in range(len(page))]

    def _pane(self, stage: Stage, listing: Listing, costs: CostMap | None) -> str:
        rows = "\n".join(
            self._row(listing, index, _cost(costs, stage, index)) for index in range(len(listing))
        )
        return (
            f'<div class="pane" data-stage="{stage.value}" data-title="{stage.title}">'
            f'<h2>{stage.value} {stage.title}<small></small></h2><div class="rows">'
            f"<div>{rows}</div></div></div>"
        )

    def _row(self, listing: Listing, index: int, cost: Spans) -> str:
        row = listing.row(index)
        tint = "" if row.tint is None else f" tint{row.tint % TINT_COUNT}"
        number = f"{row.line_label:>{listing.line_digits}}"
        note = [Span(f"  {row.note}", "string italic")] if row.note else []
        faulty = " faulty" if row.is_faulty else ""
        code = self._markup([*row.spans_with_offset, *note])
        share = f'<span class="cost">{self._markup(cost)}</span>' if cost else ""
        return f'<div class="row{tint}{faulty}"><i>{number}</i>{share}<code>{code}</code></div>'

    def _problems(self, explorer: Explorer, firsts: dict[Stage, int]) -> str:
        document = explorer.document
        error = explorer.error
        lines = error_lines(error, _VIEWPORT.width, document.folders) if error else []
        lines += warning_lines(document, _VIEWPORT.width)
        entries = [f"<div>{self._markup(line)}</div>" for line in lines]
        for finding in explorer.findings:
            place = explorer.place_of(finding)
            row = f' data-row="{firsts[place[0]] + place[1]}"' if place else ""
            entries.append(f"<div{row}>{self._markup(_finding(finding))}</div>")
        return f'<div class="problems">{"".join(entries)}</div>' if entries else ""

    def _markup(self, spans: Iterable[Span]) -> str:
        pieces = []
        for name, run in groupby(spans, key=lambda span: self.styles.class_of(span.role)):
            if text := _text("".join(span.text for span in run)):
                pieces.append(f'<span class="{name}">{text}</span>' if name else text)
        return "".join(pieces)


def _cost(costs: CostMap | None, stage: Stage, row: int) -> Spans:
    if costs is None:
        return []
    rows = range(row, row + 1)
    share = costs.share(stage, rows)
    sign = "≈" if share[:1].isdigit() and costs.profile.estimate else ""
    return [Span(f"{sign + share:>5} "), costs.bar(stage, rows, _BAR_COLUMNS), Span(" ")]


def _finding(finding: Finding) -> Spans:
    place = f"line {finding.line}  " if finding.line else ""
    return [Span(f"! {finding.rule}  ", "error bold"), Span(place, "muted"), Span(finding.message)]


def _summary(explorer: Explorer) -> Iterator[Span]:
    """Includes the options that reproduce the compilation."""
    if unit := explorer.unit:
        settings = explorer.document.settings
        yield from (Span(unit.name, "accent bold"), Span(f"{unit.signature}  "))
        options = shareable_options(settings.options, explorer.document.folders)
        facts = [f"{unit.target.name} SIMD{unit.build.simd}", *options]
        if settings.addressing != "auto":
            facts.append(f"--addressing {settings.addressing}")
        if settings.fault:
            facts.append(f"--fault {settings.fault}")
        if settings.without:
            facts.append(f"--without {','.join(settings.without)}")
        facts += [counted(len(unit.instructions), "instruction"), *unit.build.notes]
        yield Span(" · ".join(facts) + "  ", "muted")
    if explorer.error:
        yield Span("✗ error", "error bold")
    elif explorer.findings:
        yield Span(f"! {counted(len(explorer.findings), 'finding')}", "error bold")
    else:
        yield Span("✓ no findings", "good")


class _Styles:
    """The app's two palettes as a style sheet, with a class for each role that is used."""

    def __init__(self) -> None:
        self._classes = {"": ""}

    def class_of(self, role: str) -> str:
        return self._classes.setdefault(role.strip(), f"s{len(self._classes)}")

    def sheet(self) -> str:
        rules = [f":root {{ --fonts: {FONTS} }}"]
        rules += [f".{tint} {{ --tint: var(--{tint}) }}" for tint in _TINTS]
        rules += self._rules(":root:not(.light)", palette_for(dark=True))
        rules += self._rules(":root.light", palette_for(dark=False))
        return "\n".join(rules)

    def _rules(self, root: str, palette: Palette) -> Iterator[str]:
        plain = palette.style("")
        inks = {
            f"--{n}": colours_of(palette.style(n), plain)[0] for n in (*_NAMED_COLOURS, *_TINTS)
        }
        yield _rule(root, inks | {"color-scheme": palette.name})
        for role, name in self._classes.items():
            if name:
                style = palette.style(role)
                ink, paper = colours_of(style, plain)
                behind = {} if paper == inks["--background"] else {"background": paper}
                yield _rule(f"{root} .{name}", {"color": ink, **behind, **font_of(style)})


def _rule(selector: str, properties: dict[str, str]) -> str:
    return f"{selector} {{ {'; '.join(f'{name}: {value}' for name, value in properties.items())} }}"
