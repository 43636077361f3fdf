"""A prober that also sends its kernel to a device, and leads from a difference to its writer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.device.records import Device
from gbetui.app.hardware import Hardware
from gbetui.app.prober import Prober
from gbetui.app.viewer import on_explorer
from gbetui.model.sheet import Inspector, Sheet, Viewport, remark
from gbetui.model.spans import Span, shortened
from gbetui.run.request import Request
from gbetui.views.picker import Choice, Picker

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer
    from gbetui.run.device.run import HardwareRun

_RISK_COLUMNS = 80


class Sender(Prober):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.hardware = Hardware(self.wake)
        self._difference = 0  # the one that `&` leads to

    @property
    def _shows_hardware(self) -> bool:
        return Inspector.GPU in self.board.inspectors

    # What the runner asks of its subclasses

    @property
    def is_busy(self) -> bool:
        return super().is_busy or self.hardware.is_running

    def collect(self) -> bool:
        has_ended = self.hardware.collect()
        if has_ended and (unsent := self.hardware.unsent):
            self._ask_for_confirmation(unsent)
        return super().collect() or has_ended

    def interrupt(self) -> bool:
        return self.hardware.stop() or super().interrupt()

    def forget(self) -> None:
        self.hardware.clear()
        super().forget()

    def activity(self) -> str:
        return super().activity() or self.hardware.activity()

    def tick(self) -> None:
        super().tick()
        if self.hardware.is_running and self._shows_hardware:
            self.board.inspect(self.sheet, self.inspected(), self.window.tabs)

    def inspected(self) -> object:
        if self._shows_hardware:
            return id(self.hardware.outcome), self._difference
        return super().inspected()

    def sheet(self, inspector: Inspector, room: Viewport) -> Sheet:
        if inspector is not Inspector.GPU:
            return super().sheet(inspector, room)
        hardware = self.hardware
        if hardware.is_running:
            return Sheet([[Span(self.activity(), "warning")], [Span("esc stops.", "muted")]])
        if not (hardware.outcome or (hardware.advice and not hardware.device)):
            return remark("g runs the kernel on a GPU and compares the results.")
        from gbetui.app import hardware_sheets as sheets

        if isinstance(hardware.outcome, Error):
            return sheets.failure_sheet(hardware.outcome, room)
        if hardware.outcome is None:
            return sheets.no_device_sheet(hardware.advice, hardware.devices or (), room)
        if unsent := hardware.unsent:
            return sheets.unsent_sheet(unsent.device, unsent.risks, room)
        return sheets.result_sheet(hardware.outcome, self._difference, room)

    # Actions

    def _show_hardware(self) -> None:
        self.close_debugger()
        self.window.inspector = Inspector.GPU
        self.window.zooms_stage = False

    @on_explorer
    def action_run_on_gpu(self, explorer: Explorer) -> str | None:
        if (obstacle := self.obstacle()) or explorer.unit is None:
            return obstacle
        self._difference = 0
        self.hardware.start(explorer.document, explorer.unit, self.simulation.request)
        self._show_hardware()
        self.wake()
        return None

    @on_explorer
    def action_pick_device(self, explorer: Explorer) -> None:
        self.hardware.clear()
        self.hardware.list_devices(self._offer)
        self._show_hardware()
        self.wake()

    def _offer(self, devices: Sequence[Device]) -> None:
        from gbetui.app.hardware_sheets import offers

        def choose(value: str | None) -> None:
            if value is not None:
                self.action_run_on(int(value))

        hardware = self.hardware
        offered = offers(devices)
        chosen = hardware.device, hardware.settings.reference
        current = next((str(n) for n, each in enumerate(offered) if each[:2] == chosen), None)
        choices = [Choice(str(n), each.label, each.description) for n, each in enumerate(offered)]
        if choices:
            self.app.push_screen(Picker("Devices", choices, current), choose)
        else:
            hardware.device = None

    def action_run_on(self, number: int) -> None:
        from gbetui.app.hardware_sheets import offers

        hardware = self.hardware
        hardware.device, reference, *_ = offers(hardware.devices or ())[number]
        hardware.settings = hardware.settings._replace(reference=reference)
        self.action_run_on_gpu()

    def _ask_for_confirmation(self, unsent: HardwareRun) -> None:
        def choose(value: str | None) -> None:
            if value == "send" and self.hardware.run is unsent:
                self.hardware.send()
                self._show_hardware()
                self.draw()
                self.tick()

        more = f" (and {len(unsent.risks) - 1} more)" * (len(unsent.risks) > 1)
        choices = [
            Choice("cancel", "Do not send it", shortened(unsent.risks[0], _RISK_COLUMNS) + more),
            Choice("send", "Send it anyway", f"to {unsent.device.name}; the display may freeze"),
        ]
        self.app.push_screen(Picker("This code can hang the GPU", choices), choose)

    def action_next_finding(self, step: int) -> None:
        if self._shows_hardware and (count := len(self.hardware.differences)):
            self._difference = (self._difference + step) % count
            self.draw()
        else:
            super().action_next_finding(step)

    def action_who_wrote(self) -> None:
        if self._shows_hardware and self.hardware.differences:
            self.action_debug_difference(self._difference)
        else:
            super().action_who_wrote()

    def action_debug_difference(self, number: int) -> None:
        self._difference = number
        assert self.hardware.result
        buffer, difference = self.hardware.differences[number]
        size = difference.simulated.itemsize
        self.debug_writer(self.hardware.result, buffer, difference.offset, size)
