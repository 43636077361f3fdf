"""The options of `gbetui exec` that capture launches, or pause at them."""

import os
import re
import shlex
from collections.abc import Collection
from functools import wraps
from typing import Any

import click

from backend.base.errors import Error, Location
from gbetui.cli.options import Callback
from gbetui.run.capture.options import DEFAULT_LIMIT, CaptureOptions, number_range, run_of, selects

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])i?)?b?", re.IGNORECASE)
_UNITS = " kmgt"
_SELECTOR = "KERNEL|N[-[M]]"


def _size(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    found = _SIZE.fullmatch(text)
    if not found or not float(found[1]):
        raise click.BadParameter(f"{text!r} is no size such as 500K, 200M or 4G")
    return int(float(found[1]) * 1024 ** _UNITS.index((found[2] or " ").lower()))


def _selectors(context: click.Context, option: click.Parameter, texts: list[str]) -> list[str]:
    selectors = [word.strip() for text in texts for word in text.split(",")]
    for selector in selectors:
        numbers = number_range(selector)
        is_name = selector and not re.match(r"[\d-]", selector)
        if not is_name and not (numbers and numbers.start):
            examples = "a kernel's name, nor launches such as 7, 7-9 or 7-, counted from 1"
            raise click.BadParameter(f"{selector!r} is neither {examples}")
    return selectors


def capture_options(command: Callback) -> Callback:
    """Give the command `capture`. Its folder exists, and there is a terminal if it needs one."""

    @click.option("--capture", "folder", metavar="DIR", help="Save each launch in a folder there.")
    @click.option(
        "--capture-only",
        "only",
        metavar=_SELECTOR,
        multiple=True,
        callback=_selectors,
        help="Save only the launches of these kernels, or with these numbers.",
    )
    @click.option("--capture-findings", is_flag=True, help="Save only launches with findings.")
    @click.option(
        "--capture-limit",
        metavar="SIZE",
        callback=_size,
        help=f"Stop saving before DIR grows past this; {DEFAULT_LIMIT >> 30}G by default.",
    )
    @click.option(
        "--break",
        "breaks",
        metavar=_SELECTOR,
        multiple=True,
        callback=_selectors,
        help="Pause before these launches, and show each in the debugger.",
    )
    @click.option("--break-on-finding", is_flag=True, help="Pause at each new finding.")
    @wraps(command)
    def with_capture(
        folder: str | None,
        only: list[str],
        capture_findings: bool,
        capture_limit: int | None,
        breaks: list[str],
        break_on_finding: bool,
        **rest: Any,
    ) -> int:
        filters = {"only": only, "findings": capture_findings, "limit": capture_limit}
        for name, value in filters.items():
            if value and folder is None:
                raise click.UsageError(f"--capture-{name} needs --capture DIR")
        if breaks or break_on_finding:
            _require_terminal("--break" if breaks else "--break-on-finding")
        made = None if folder is None else _made_folder(folder)
        limit = capture_limit or DEFAULT_LIMIT
        capture = CaptureOptions(made, only, capture_findings, limit, breaks, break_on_finding)
        run = 1 + max(_runs_in(made), default=0)
        return command(capture=capture._replace(run=run), **rest)

    return with_capture


def capture_summary(capture: CaptureOptions, kernels: Collection[str], launches: int) -> list[str]:
    """For the end of a run, which made so many launches of those kernels."""
    lines = []
    for selector in dict.fromkeys([*capture.only, *capture.breaks]):
        numbers = number_range(selector)
        is_named = any(selects(selector, kernel, 0) for kernel in kernels)
        if not (numbers.start <= launches if numbers else is_named):
            lines.append(f"no launch matched {selector!r}")
    if capture.folder:
        count = sum(run >= capture.run for run in _runs_in(capture.folder))
        folder = shlex.quote(min(capture.folder, os.path.relpath(capture.folder), key=len))
        saved = "1 launch" if count == 1 else f"{count:,} launches"
        lines.append(f"captured {saved}" + (f"; open with: gbetui {folder}" if count else ""))
    return lines


def _runs_in(folder: str | None) -> list[int]:
    """One for each launch."""
    names = os.listdir(folder) if folder and os.path.isdir(folder) else []
    return [*filter(None, map(run_of, names))]


def _require_terminal(option: str) -> None:
    from gbetui.run.capture.pausing import can_pause

    if not can_pause():
        advice = "--capture DIR saves the launches, and `gbetui DIR` opens them later."
        raise Error(f"{option} opens the app, which needs a terminal", detail=advice)


def _made_folder(folder: str) -> str:
    place = Location(folder or '""')
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as problem:
        cause = "it is a file" if os.path.isfile(folder) else problem.strerror
        raise Error(f"cannot make the folder for the capture: {cause}", place) from None
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        raise Error("the folder for the capture is read-only", place)
    return os.path.abspath(folder)
