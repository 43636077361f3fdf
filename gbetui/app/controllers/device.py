"""Running the kernel on a device, and going from a difference in the results to its writer."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from textual.actions import SkipAction

from backend.base.errors import Error
from backend.device.records import Device
from backend.sim.control import RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController, DebugTask
from gbetui.app.controllers.files import FilesController
from gbetui.app.runs import run_kernel
from gbetui.document.settings import Stage
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Inspector, Sheet, Viewport, remark
from gbetui.model.spans import Span, shortened
from gbetui.run.options import HardwareSettings, RunOptions
from gbetui.views.picker import Choice, Picker

if TYPE_CHECKING:
    from backend.device.process import Driver
    from gbetui.document.model import Unit
    from gbetui.model.debuggee import Debuggee
    from gbetui.model.explorer import Explorer
    from gbetui.run.comparison import Difference
    from gbetui.run.result import Result

_RISK_COLUMNS = 80


class DeviceController(Controller):
    def __init__(
        self,
        context: Context,
        files: FilesController,
        debug: DebugController,
        is_in_lesson: Callable[[], bool],
    ) -> None:
        super().__init__(context)
        self.settings = HardwareSettings()  # with the user's device, if there is one
        self.outcome: Result | Error | None = None
        self.driver: Driver | None = None  # the one at work
        self.chosen_difference = 0  # the one that `&` leads to
        self._files = files
        self._debug = debug
        self._is_in_lesson = is_in_lesson
        self._followed: str | None = None  # the target that a device chose, and not the user
        self._devices: list[Device] = []  # as last listed
        self._advice: list[str] = []  # why none of them runs our code
        self.workspace.on_open.append(self._forget_followed)

    def reset(self) -> None:
        """A driver's process ends within moments."""
        self.jobs.cancel("device")
        self.outcome = None
        self.driver = None
        self.chosen_difference = 0

    def _forget_followed(self, explorer: Explorer) -> None:
        if explorer.document.settings.target != self._followed:
            self._followed = None

    @property
    def result(self) -> Result | None:
        return None if isinstance(self.outcome, Error) else self.outcome

    def sheet(self, inspector: Inspector, viewport: Viewport) -> Sheet | None:
        if inspector is not Inspector.GPU:
            return None
        if self.jobs.is_running("device"):
            return Sheet([[Span(self.jobs.status(), "warning")], [Span("esc stops.", "muted")]])
        if not (self.outcome or (self._advice and self.settings.device is None)):
            return remark(f"{keys_for('run_on_gpu')} runs on a GPU, and compares the results.")
        from gbetui.app import hardware_sheets as sheets

        if isinstance(self.outcome, Error):
            return sheets.failure_sheet(self.outcome, viewport)
        if self.outcome is None:
            return sheets.no_device_sheet(self._advice, self._devices, viewport)
        if (run := self.outcome.hardware) and not run.sent:
            return sheets.unsent_sheet(run.device, run.risks, viewport)
        return sheets.result_sheet(self.outcome, self.chosen_difference, viewport)

    def _begin(self) -> None:
        self.reset()
        self._debug.close()
        self.layout.reveal(Inspector.GPU)

    # Choosing a device

    def _list_devices(self, then: Callable[[], object]) -> None:
        def work(control: RunControl) -> tuple[list[Device], list[str]]:
            from gbetui.run.device.devices import advice

            with self._new_driver(control) as driver:
                return driver.devices(), advice(driver.devices())

        def done(outcome: tuple[list[Device], list[str]] | Error) -> None:
            if isinstance(outcome, Error):
                self.outcome = outcome
            else:
                self._devices, self._advice = outcome
                then()

        self.jobs.start("device", work, done, "looking for devices")

    def _new_driver(self, control: RunControl) -> Driver:
        from backend.device.process import Driver

        import_module("gbetui.app.hardware_sheets")
        driver = Driver(lambda: control.stop_requested)
        self.driver = driver
        return driver

    def action_pick_device(self) -> None:
        if self.workspace.explorer:
            self._begin()
            self._list_devices(self._offer_devices)

    def _offer_devices(self) -> None:
        from gbetui.app.hardware_sheets import offers

        choices = []
        current = None
        chosen = self.settings.device, self.settings.reference
        for number, offer in enumerate(offers(self._devices)):
            choices.append(Choice(str(number), offer.label, offer.description))
            if (str(offer.device.number), offer.reference) == chosen:
                current = str(number)
        if choices:
            self.ask(Picker("Devices", choices, current), lambda n: self.action_run_on(int(n)))
        else:
            self.settings = self.settings._replace(device=None)

    def action_run_on(self, number: int) -> str | None:
        from gbetui.app.hardware_sheets import offers

        offer = offers(self._devices)[number]
        device = str(offer.device.number)
        self.settings = self.settings._replace(device=device, reference=offer.reference)
        return self.action_run_on_gpu()

    # Running

    def action_run_on_gpu(self) -> str | None:
        if obstacle := self.obstacle():
            return obstacle
        self._begin()
        if refusal := _refusal(self.unit):
            self.outcome = refusal
        elif self.settings.device is None and (self._advice or not self._devices):
            self._list_devices(self._run_on_chosen)
        else:
            self._run_on_chosen()
        return None

    def _run_on_chosen(self) -> None:
        """The screen changes to the device's target first, so that it shows the code that runs."""
        from gbetui.document.targets import with_target
        from gbetui.run.device.devices import choose

        if self.settings.device is None and self._advice:
            return
        document = self.explorer.document
        is_free = document.kind.is_compiled and not self._is_in_lesson()
        is_open = is_free and document.settings.target in (None, self._followed)
        device = choose(self._devices, self.settings, document.target.name)
        if is_open and device.target not in (None, document.target.name):
            self._followed = device.target
            settings = with_target(document.settings, device.target)
            self._files.compile_again(settings, partial(self._run_new_build, device))
        else:
            self._start(partial(run_kernel, document, self.unit, self.simulation.spec))

    def _run_new_build(self, device: Device) -> None:
        if self.obstacle():
            self.tell(f"Nothing ran: {device.name} needs {device.target} code, which has an error.")
        else:
            self._begin()
            self._run_on_chosen()

    def _start(self, run: Callable[[RunOptions], Result]) -> None:
        def work(control: RunControl) -> Result:
            with self._new_driver(control) as driver:
                return run(RunOptions(control=control, driver=driver, hardware=settings))

        def status(control: RunControl) -> str:
            return RunOptions(control=control, driver=self.driver).activity()

        settings = self.settings
        self.jobs.start("device", work, self._finish, status)

    def _finish(self, outcome: Result | Error) -> None:
        self.outcome = outcome
        if isinstance(outcome, Error) or not (run := outcome.hardware) or run.sent:
            return
        risk = shortened(run.risks[0], _RISK_COLUMNS)
        more = f" (and {len(run.risks) - 1} more)" if len(run.risks) > 1 else ""
        choices = [
            Choice("cancel", "Do not send it", risk + more),
            Choice("send", "Send it anyway", f"to {run.device.name}; the display may freeze"),
        ]
        self.ask(Picker("This code can hang the GPU", choices), partial(self._confirm, outcome))

    def _confirm(self, unsent: Result, answer: str) -> None:
        from gbetui.run.code import KernelCode
        from gbetui.run.submit import send

        if answer == "send" and self.outcome is unsent:
            self._begin()
            self._start(partial(send, KernelCode(self.unit, self.explorer.document), unsent))

    # While differences are on screen, the key for findings goes through those

    def _shown_differences(self) -> list[tuple[str, Difference]]:
        run = self.result.hardware if self.result else None
        comparisons = run.comparisons.values() if run else ()
        found = [(each.name, item) for each in comparisons for item in each.differences]
        return found if Inspector.GPU in self.board.inspectors else []

    @property
    def shows_differences(self) -> bool:
        return bool(self._shown_differences())

    def _differences(self) -> list[tuple[str, Difference]]:
        if not (found := self._shown_differences()):
            raise SkipAction
        return found

    def action_next_finding(self, direction: int) -> None:
        self.chosen_difference = (self.chosen_difference + direction) % len(self._differences())

    def action_debug_writer(self) -> None:
        self.action_debug_difference(self.chosen_difference)

    def action_debug_difference(self, number: int) -> None:
        def find_writer(debuggee: Debuggee, control: RunControl) -> None:
            from gbetui.debug.records import Place

            debuggee.go_to_last_write(Place(name, difference.offset, size), control)

        name, difference = self._differences()[number]
        size = difference.simulated.itemsize
        self.chosen_difference = number
        self._debug.open(Stage.REGS, self.result)
        self._debug.submit(DebugTask(find_writer))


def _refusal(unit: Unit) -> Error | None:
    from gbetui.run.device.programs import require_sendable

    try:
        require_sendable(unit)
    except Error as error:
        return error
    return None
