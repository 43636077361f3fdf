"""The slow work of the app. Each job imports what it needs on its own thread."""

from __future__ import annotations

import time
from collections.abc import Callable, Set
from concurrent.futures import wait
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Generic

from backend.base.errors import Error
from backend.sim.control import COSTLY_CHECKS, RunControl
from gbetui.base.background import Answer, in_background
from gbetui.base.failures import as_error
from gbetui.document.settings import Settings
from gbetui.run.request import Request

if TYPE_CHECKING:
    from gbetui.document.model import Document, Unit
    from gbetui.model.explorer import Explorer
    from gbetui.run.run import Run

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Job(Generic[Answer]):
    """`wake` is called on the job's thread when it ends. Dropping a job cancels its effect."""

    def __init__(self, work: Callable[[], Answer], wake: Callable[[], object]) -> None:
        self._started = time.monotonic()
        self._future = in_background(work)
        self._future.add_done_callback(lambda _: wake())

    @property
    def is_done(self) -> bool:
        return self._future.done()

    def wait(self, seconds: float) -> None:
        wait([self._future], seconds)

    def outcome(self) -> Answer | Error:
        failure = self._future.exception()
        return as_error(failure) if failure else self._future.result()

    def describe(self, activity: str) -> str:
        seconds = time.monotonic() - self._started
        return f"{_SPINNER[int(seconds * 8) % len(_SPINNER)]} {activity}, {seconds:.0f} s"


@dataclass(frozen=True)
class Subject:
    """What to show. `data` or `document` spare reading or compiling the file again."""

    path: str
    settings: Settings
    kernel: str | None = None
    is_kernel_required: bool = False  # if the file lacks it, that is an error
    data: bytes | None = None
    document: Document | None = None


def explore(subject: Subject) -> Explorer:
    from gbetui.document.model import Document
    from gbetui.document.opening import open_data, open_file
    from gbetui.model.explorer import Explorer

    for module in ("gbetui.views.inspectors.cursor", "gbetui.model.margins"):
        import_module(module)
    path = subject.path
    document = subject.document
    try:
        if document is None and subject.data:
            document = open_data(path, subject.data, subject.settings)
        document = document or open_file(path, subject.settings)
        if subject.kernel and subject.is_kernel_required and not document.error:
            return Explorer(document, document.unit(subject.kernel))
        first = next(iter(document.units.values()), None)
        return Explorer(document, document.units.get(subject.kernel or "", first))
    except Exception as failure:
        return Explorer(document or Document(path, subject.settings), None, as_error(failure))


def prepare_simulator(is_compiling: Callable[[], object]) -> None:
    from backend.sim.cache import is_compiled, warm_up

    if not is_compiled(observed=True):
        is_compiling()
        warm_up(observed=True)


def simulate(
    document: Document, unit: Unit, request: Request, ignored: Set[str], control: RunControl
) -> Run:
    from gbetui.run.execution import Checking
    from gbetui.run.trials import prepare_run

    for module in ("gbetui.views.inspectors.buffers", "gbetui.views.inspectors.pictures"):
        import_module(module)
    checking = Checking(document, not ignored >= COSTLY_CHECKS, frozenset(ignored), profile=True)
    run = prepare_run(unit, request, control, checking)()
    for buffer in run.buffers:
        buffer.change_count  # noqa: B018 (cached here, since large buffers take a while)
    return run
