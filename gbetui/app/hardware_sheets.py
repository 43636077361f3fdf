"""The hardware run: its result, and what may stand in its way."""

from collections.abc import Sequence
from typing import NamedTuple

from backend.abi.triples import Array
from backend.base.errors import Error
from backend.device.records import Device
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, clickable, fill, paragraph, paragraphs, shortened
from gbetui.run.buffers import UNDEFINED, Buffer, format_number
from gbetui.run.comparison import Comparison
from gbetui.run.device.devices import describe, family_name
from gbetui.run.device.programs import WrongTargetError
from gbetui.run.device.result import OUTPUT_VERDICTS, HardwareRun
from gbetui.run.options import HANG_WARNING
from gbetui.run.result import Result
from gbetui.views.inspectors.findings import error_lines

_MAX_RISKS = 20
_MAX_OUTPUT = 20_000  # characters
_MARKS = {"identical": ("✓", "good"), "close": ("≈", "good"), "different": ("✗", "error")}
_HINTS = {
    "run_on_gpu": "run again",
    "pick_device": "choose the device",
    "pick_target": "change the target",
    "debug_writer": "debug its writer",
    "next_finding(1)": "next",
}
_AGAIN = ("run_on_gpu", "pick_device")
_AT_DIFFERENCES = ("debug_writer", "next_finding(1)")


class DeviceOffer(NamedTuple):
    device: Device
    reference: bool
    label: str
    description: str


def offers(devices: Sequence[Device]) -> list[DeviceOffer]:
    """What each device can run, with our own code first."""
    found = []
    for reference in (False, True):
        for device in devices:
            own = ": its driver's own code" if reference else ""
            capture = "; capture mode executes nothing" if device.is_capturing else ""
            label = "reference run" if reference else "gbetui's binary"
            about = f"{device.name} ({family_name(device)}){own}{capture}"
            if reference or device.runs_our_code:
                found.append(DeviceOffer(device, reference, label, about))
    return found


def no_device_sheet(advice: Sequence[str], devices: Sequence[Device], viewport: Viewport) -> Sheet:
    lines = paragraph("No device can run this Gen code", viewport.width, "error bold")
    for line in advice:
        lines += paragraph(f"{line[0].upper()}{line[1:]}.", viewport.width)
    if devices:
        offer = "In a reference run a driver compiles the source instead. These can do one:"
        lines += [[], *paragraph(offer, viewport.width, "muted")]
    for number, each in enumerate(offers(devices)):
        entry = paragraph(describe(each.device), viewport.width, "accent", [Span("  ")])
        lines += [clickable(line, f"run_on({number})") for line in entry]
    return Sheet([*lines, _keys("pick_device")] if devices else lines)


def unsent_sheet(device: Device, risks: Sequence[str], viewport: Viewport) -> Sheet:
    lines = paragraph(f"Not sent to {device.name}: {HANG_WARNING}", viewport.width, "warning bold")
    lines.append(_keys(*_AGAIN))
    for risk in risks[:_MAX_RISKS]:
        lines += paragraph(risk, viewport.width, lead=[Span("• ", "error bold")])
    return Sheet(lines, [Span("not sent", "warning bold")])


def failure_sheet(error: Error, viewport: Viewport) -> Sheet:
    calls = ("pick_target", *_AGAIN) if isinstance(error, WrongTargetError) else _AGAIN
    return Sheet([*error_lines(error, viewport.width), [], _keys(*calls)])


def result_sheet(result: Result, chosen: int, viewport: Viewport) -> Sheet:
    """`chosen` counts among the differences of all buffers."""
    width = viewport.width
    run = result.hardware
    assert run
    lines = _heading(run, result.undefined, viewport.width)
    name_width = max(map(len, run.buffers), default=0) + 2
    number = 0
    chosen_line = 0
    verdict_width = max((len(str(each)) + 2 for each in run.comparisons.values()), default=0)
    for name, buffer in run.buffers.items():
        comparison = run.comparisons.get(name)
        lines.append(_title(buffer, comparison, name_width, verdict_width))
        if comparison is None:
            lines.append([Span(f"    {_excerpt(buffer.after, width - 4)}", "muted")])
            continue
        for row in _difference_rows(comparison):
            if number == chosen:
                chosen_line = len(lines)
                tint = f"{fill('accent', 25)} cursor"
                row = [Span(each.text, f"{each.role} {tint}") for each in [Span("  ▶ "), *row[1:]]]
            lines.append(clickable(row, f"debug_difference({number})"))
            number += 1
    if run.output or run.output_verdict:
        verdict = OUTPUT_VERDICTS.get(run.output_verdict or "", "")
        role = "error bold" if run.output_verdict == "different" else "good"
        lines.append([Span("printf  ", "accent bold"), Span(verdict, role)])
        lines += paragraphs(shortened(run.output, _MAX_OUTPUT), width)
    if launch := str(result.launch.spec):
        lead = [Span("launch: ", "accent")]
        lines += paragraph(shortened(launch, 10 * width), width, "muted", lead)
    label = "reference run" if run.reference else "on the GPU" if run.executed else "not executed"
    return Sheet(lines, [Span(label, "warning bold")], max(chosen_line + 1 - viewport.height, 0))


def _keys(*calls: str) -> Spans:
    hints = ([Span(keys_for(c), "accent bold"), Span(f" {_HINTS[c]}  ", "muted")] for c in calls)
    return [span for call, hint in zip(calls, hints, strict=True) for span in clickable(hint, call)]


def _heading(run: HardwareRun, is_undefined: bool, width: int) -> list[Spans]:
    mark, role = _MARKS["identical" if run.agrees else "different"]
    lead = [Span(f"{mark} ", role) if run.compared else Span("■ ", "warning")]
    lines = paragraph(f"{run.code}: {run.headline}", width, "bold", lead)
    lines += paragraph(describe(run.device), width, "muted", [Span("device: ", "accent")])
    if is_undefined and not run.reference:
        lines += paragraph(UNDEFINED, width, "error bold")
    for note in run.notes:
        lines += paragraph(note, width, "warning")
    differs = any(each.differing for each in run.comparisons.values())
    return [*lines, _keys(*_AT_DIFFERENCES, *_AGAIN) if differs else _keys(*_AGAIN)]


def _title(
    buffer: Buffer, comparison: Comparison | None, name_width: int, verdict_width: int
) -> Spans:
    mark, role = _MARKS[comparison.verdict] if comparison else (" ", "")
    verdict = Span(str(comparison or "").ljust(verdict_width), f"{role} bold")
    return [
        Span(f"{mark} ", role),
        Span(buffer.name.ljust(name_width), "accent bold"),
        verdict,
        Span(buffer.summary, "muted"),
    ]


def _difference_rows(comparison: Comparison) -> list[Spans]:
    cells = [
        (each.element, format_number(each.simulated), format_number(each.device))
        for each in comparison.differences
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        [
            Span("    "),
            Span(element.ljust(widths[0])),
            Span("  simulator ", "muted"),
            Span(simulated.rjust(widths[1]), "bold"),
            Span("  device ", "muted"),
            Span(f"{device.rjust(widths[2])} ", "error bold"),
        ]
        for element, simulated, device in cells
    ]


def _excerpt(array: Array, width: int) -> str:
    return shortened("  ".join(map(format_number, array.flat[: width // 3 + 1])), width)
