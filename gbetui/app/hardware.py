"""A hardware run in the background: find a device, simulate, ask if it is risky, then send."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from backend.base.errors import Error
from backend.device.records import Device
from backend.sim.control import RunControl
from gbetui.app.jobs import Job
from gbetui.run.device.settings import HardwareSettings
from gbetui.run.options import RunOptions
from gbetui.run.request import Request

if TYPE_CHECKING:
    from backend.device.process import Driver
    from gbetui.document.model import Document, Unit
    from gbetui.run.code import KernelCode
    from gbetui.run.device.comparison import Difference
    from gbetui.run.device.run import HardwareRun
    from gbetui.run.result import Result


class Hardware:
    """Each step is a job. `collect` takes its answer on the app's thread, and starts the next."""

    def __init__(self, wake: Callable[[], object]) -> None:
        self.settings = HardwareSettings()
        self.device: Device | None = None  # the user's choice, or the first that runs our code
        self.devices: list[Device] | None = None  # as last listed
        self.advice: list[str] = []  # why none of them runs our code
        self.outcome: Result | Error | None = None
        self.driver: Driver | None = None  # the one at work
        self._code: KernelCode | None = None
        self._wake = wake
        self._control = RunControl()
        self._job: Job[Any] | None = None
        self._then: Callable[[Any], object] = lambda answer: None
        self._describe: Callable[[], str] = str

    @property
    def is_running(self) -> bool:
        return self._job is not None

    @property
    def result(self) -> Result | None:
        return None if isinstance(self.outcome, Error) else self.outcome

    @property
    def run(self) -> HardwareRun | None:
        return self.result.hardware if self.result else None

    @property
    def unsent(self) -> HardwareRun | None:
        """One that is too risky to send unasked."""
        return self.run if self.run and not self.run.sent and not self.is_running else None

    @property
    def differences(self) -> list[tuple[str, Difference]]:
        comparisons = self.run.comparisons.values() if self.run else ()
        return [(each.name, difference) for each in comparisons for difference in each.differences]

    def list_devices(self, then: Callable[[list[Device]], object]) -> None:
        def listed(answer: tuple[list[Device], list[str]]) -> None:
            self.devices, self.advice = answer
            then(answer[0])

        self._begin(self._listing, listed, lambda: "looking for devices")

    def start(self, document: Document, unit: Unit, request: Request) -> None:
        """With no device chosen and none that runs our code, it ends after the listing."""

        def with_first_suited(devices: list[Device]) -> None:
            self.device = next((each for each in devices if each.runs_our_code), None)
            if self.device:
                self.start(document, unit, request)

        self.clear()
        if self.device is None:
            self.list_devices(with_first_suited)
            return
        self._run(partial(self._executing, document, unit, request))

    def send(self) -> None:
        from gbetui.run.execute import send

        assert self._code and self.result
        self._run(partial(send, self._code, self.result))

    def _run(self, work: Callable[[RunOptions], Result]) -> None:
        def with_driver(control: RunControl) -> Result:
            with self._new_driver(control) as driver:
                return work(RunOptions(control=control, driver=driver, hardware=settings))

        def describe() -> str:
            return RunOptions(control=self._control, driver=self.driver).activity()

        assert self.device
        settings = self.settings._replace(device=str(self.device.number))
        self._begin(with_driver, partial(setattr, self, "outcome"), describe)

    def stop(self) -> bool:
        """Whether there was anything to stop. The driver's process ends within moments."""
        was_running = self.is_running
        if was_running:
            self.clear()
        return was_running

    def clear(self) -> None:
        self._control.stop()
        self._job = self.outcome = self.driver = None

    def collect(self) -> bool:
        """Whether a step has just ended."""
        if not (self._job and self._job.is_done):
            return False
        answer = self._job.outcome()
        self._job = None
        if isinstance(answer, Error):
            self.outcome = answer
        else:
            self._then(answer)
        return True

    def activity(self) -> str:
        return self._job.describe(self._describe()) if self._job else ""

    def _begin(
        self,
        work: Callable[[RunControl], Any],
        then: Callable[[Any], object],
        describe: Callable[[], str],
    ) -> None:
        self._control.stop()
        self._control = RunControl()
        self._then = then
        self._describe = describe
        self._job = Job(partial(work, self._control), self._wake)

    # On a job's thread

    def _new_driver(self, control: RunControl) -> Driver:
        from backend.device.process import Driver

        self.driver = driver = Driver(lambda: control.stop_requested)
        return driver

    def _listing(self, control: RunControl) -> tuple[list[Device], list[str]]:
        from gbetui.run.device.devices import advice

        import_module("gbetui.app.hardware_sheets")
        with self._new_driver(control) as driver:
            return driver.devices(), advice(driver.devices())

    def _executing(
        self, document: Document, unit: Unit, request: Request, options: RunOptions
    ) -> Result:
        from gbetui.run.code import KernelCode
        from gbetui.run.execute import execute
        from gbetui.run.resolve import resolve

        self._code = KernelCode(unit, document)
        return execute(self._code, resolve(unit, request), options)
