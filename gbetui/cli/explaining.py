"""`gbetui dump` with --why, --passes, --pass or --graph, and `gbetui passes`."""

from collections.abc import Iterator
from contextlib import suppress

from backend.base.errors import Error
from backend.pipeline import optional_passes
from gbetui.cli.files import open_and_warn
from gbetui.cli.output import ExitStatus, complain, say, say_json
from gbetui.cli.records import Record, line_record
from gbetui.document.dumps import stage_lines
from gbetui.document.model import Document, Unit
from gbetui.document.settings import Settings
from gbetui.model.graph import drawing, nodes_of
from gbetui.model.passes import KEPT, PassResult, passes_of, require_compiled
from gbetui.model.reasons import Reasons, fact_text
from gbetui.model.spans import text_of
from gbetui.model.value_names import ValueNames, source_names

_STAGES_WITH_REASONS = ("gbe", "select", "regs", "binary")
_STAGES_WITH_SPILLS = ("regs", "binary")
_CONTEXT = 2  # unchanged lines around a change

Output = tuple[list[str], Record]


def list_optional_passes(as_json: bool) -> ExitStatus:
    passes = optional_passes()
    if as_json:
        records = [{"name": name, "description": text} for name, text in passes.items()]
        say_json({"passes": records, "errors": []})
    else:
        width = max(map(len, passes))
        say("\n".join(f"{name:{width}}  {text}" for name, text in passes.items()))
    return ExitStatus.CLEAN


def dump_explanation(
    path: str, kernel: str | None, settings: Settings, aspect: str, detail: str, as_json: bool
) -> ExitStatus:
    """`detail` is the stage for "why", and the name or number for "pass"."""
    document = open_and_warn(path, settings)
    units = document.select(kernel)
    require_compiled(document)
    make = {"why": _why, "passes": _passes, "pass": _one_pass, "graph": _graph}[aspect]
    records = []
    for unit in units:
        lines, record = make(document, unit, detail)
        records.append({"name": unit.name, "simd": unit.build.simd, **record})
        if not as_json:
            heading = [f"// kernel {unit.name}"] if len(units) > 1 else []
            say("\n".join([*heading, *lines, ""]))
    if error := next((unit.build.error for unit in units if unit.build.error), None):
        raise error
    if as_json:
        say_json({"kernels": records, "errors": []})
    return ExitStatus.CLEAN


def _why(document: Document, unit: Unit, stage: str) -> Output:
    if stage not in _STAGES_WITH_REASONS:
        raise Error(f"--why explains the stages {', '.join(_STAGES_WITH_REASONS)}")
    reasons = Reasons(unit.build)
    names = ValueNames(unit.build)
    if unit.build.spill_slots and stage in _STAGES_WITH_SPILLS:  # the names take a run of clang
        with suppress(Error):
            names.in_source = source_names(unit.build)
    lines = []
    rows = []
    for text, origin in stage_lines(document, unit, stage):
        found = reasons.of(origin, with_waits=stage in _STAGES_WITH_SPILLS) if origin else []
        facts = [*map(names.in_reason, found)]
        lines += [text, *(f"        {fact_text(fact)}" for fact in facts)]
        rows.append({**line_record(text, origin), "why": [fact._asdict() for fact in facts]})
    return lines, {"stage": stage, "notes": unit.build.notes, "lines": rows}


def _numbered_passes(document: Document, unit: Unit) -> dict[int, PassResult]:
    passes, note = passes_of(document, unit)
    if note:
        complain(note)
    return dict(enumerate(passes, start=1))


def _passes(document: Document, unit: Unit, _: str) -> Output:
    passes = _numbered_passes(document, unit)
    lines = []
    for number, result in passes.items():
        if result.has_effect:
            lines += [f"== {number} {result.name}", *_excerpt(result)]
    idle = sum(not result.has_effect for result in passes.values())
    records = [_pass_record(*entry) for entry in passes.items()]
    return [*lines, f"== {idle} more passes changed nothing"], {"passes": records}


def _one_pass(document: Document, unit: Unit, wanted: str) -> Output:
    passes = _numbered_passes(document, unit)
    chosen = {n: result for n, result in passes.items() if wanted in (str(n), result.name)}
    if not chosen:
        raise Error(f"{unit.name} met no pass {wanted!r}; --passes lists them")
    lines = []
    for number, result in chosen.items():
        lines.append(f"== {number} {result.name}")
        lines += (sign + line.text for sign, line in result.changes)
    return lines, {"passes": [_pass_record(*entry, is_wanted=True) for entry in chosen.items()]}


def _excerpt(result: PassResult) -> Iterator[str]:
    changed = (n for n, change in enumerate(result.changes) if change.sign != KEPT)
    shown = {near for n in changed for near in range(n - _CONTEXT, n + _CONTEXT + 1)}
    for n, (sign, line) in enumerate(result.changes):
        if n in shown or result.starts_language:
            yield sign + line.text
        elif n == 0 or n - 1 in shown:
            yield " ..."


def _pass_record(number: int, result: PassResult, is_wanted: bool = False) -> Record:
    lines = [
        {"sign": sign, **line_record(*line)}
        for sign, line in (result.changes if result.has_effect or is_wanted else ())
    ]
    facts = {"number": number, "name": result.name, "language": result.language}
    return {**facts, "changed": result.has_effect, "lines": lines}


def _graph(_: Document, unit: Unit, __: str) -> Output:
    if unit.build.selection is None:
        raise unit.build.error or Error(f"{unit.name} has no graph")
    nodes = nodes_of(unit.build.selection.function)
    return [*map(text_of, drawing(nodes))], {"blocks": [node._asdict() for node in nodes]}
