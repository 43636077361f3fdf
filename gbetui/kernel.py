"""The public `Kernel`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np

from backend.abi.arguments import argument_error
from backend.abi.interface import KernelInterface
from backend.abi.launch import make_launch
from backend.abi.signature import Parameter
from backend.base.errors import Error, Finding
from gbetui.base.background import in_background
from gbetui.document.dumps import stage_text
from gbetui.document.model import Document, Unit
from gbetui.run.code import KernelCode
from gbetui.run.data.host_arrays import CallersArrays
from gbetui.run.data.registers import register_file
from gbetui.run.data.values import has_only_a_size
from gbetui.run.execute import execute
from gbetui.run.launch import Launch
from gbetui.run.options import (
    DEFAULT_TIME_LIMIT,
    DEFAULT_ULP,
    HANG_WARNING,
    HardwareSettings,
    RunOptions,
)
from gbetui.run.result import Result

if TYPE_CHECKING:
    from backend.device.records import Device
    from gbetui.debug.session import Session
    from gbetui.run.inference.usage import Usage

Size = int | Sequence[int]
_TYPED_NUMBER = (Integral, np.generic)


class Kernel:
    """One kernel of a `Program`."""

    def __init__(self, document: Document, unit: Unit) -> None:
        self._document = document
        self._unit = unit
        self._code_by_stage: dict[str, KernelCode] = {}
        self._code_by_device: dict[Device, KernelCode] = {}

    @property
    def name(self) -> str:
        return self._unit.name

    @property
    def target(self) -> str:
        """The name of the target that its code is for, such as "gen9" or "xe-lp"."""
        return self._unit.target.name

    @property
    def simd(self) -> int:
        """How many work-items one hardware thread runs."""
        return self._unit.build.simd

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Each has `name`, `kind`, `type_name`, `dtype`, `components` and `size`."""
        return self._unit.build.parameters

    @property
    def code(self) -> bytes:
        """Machine code, without padding."""
        return self._unit.code

    @property
    def findings(self) -> list[Finding]:
        """The rules that the code breaks. Each has `rule`, `message` and `line`."""
        return [*self._unit.findings]

    def listing(self, stage: str = "asm") -> str:
        """The text of source, llvm, gbe, select, regs, asm or binary."""
        return stage_text(self._document, self._unit, stage)

    def run(
        self,
        global_size: Size | None = None,
        local_size: Size | None = None,
        *args: object,
        global_offset: Size | None = None,
        on: str = "sim",
        check: bool = False,
        ignore: Iterable[str] = (),
        profile: bool = False,
        stage: str = "binary",
        step_limit: int | None = None,
        registers: Mapping[str, object] | None = None,
        device: int | str | None = None,
        reference: bool = False,
        force: bool = False,
        ulp: int = DEFAULT_ULP,
        time_limit: float = DEFAULT_TIME_LIMIT,
    ) -> Result:
        """Run the kernel, updating the numpy arrays among `args` in place.

        Bare code takes no sizes and no arguments: it runs as one thread, on `registers`.
        `on="gpu"` also runs it on a device, whose results the arrays then get. Unless a target
        was named, the kernel is compiled for that device first.
        """
        name = None if device is None else str(device)
        hardware = HardwareSettings(name, reference, force, ulp, time_limit)
        options = RunOptions(
            check=check,
            ignore=frozenset([ignore] if isinstance(ignore, str) else ignore),
            profile=profile,
            hardware=hardware if on == "gpu" else None,
        )
        _check_hardware(on, stage, hardware)
        with self._code_to_run(stage, options) as (code, options):
            launch, write_back = self._launch(
                code, global_size, local_size, args, global_offset, registers, step_limit
            )
            running = in_background(partial(execute, code, launch, options))
            try:
                result = running.result()
            except KeyboardInterrupt:
                options.control.stop()
                wait([running])  # so that nothing writes to the caller's arrays afterwards
                raise
            finally:
                write_back()
        if result.hardware and not result.hardware.sent:
            message = f"not sent, since {HANG_WARNING}; force=True sends it"
            raise Error(message, detail="\n".join(result.hardware.risks))
        return result

    def debug(
        self,
        global_size: Size | None = None,
        local_size: Size | None = None,
        *args: object,
        global_offset: Size | None = None,
        stage: str = "binary",
        step_limit: int | None = None,
        registers: Mapping[str, object] | None = None,
    ) -> "Session":
        """The same launch as `run`, paused before its first instruction."""
        from gbetui.debug.session import Session

        code = self._code(stage)
        launch, write_back = self._launch(
            code, global_size, local_size, args, global_offset, registers, step_limit
        )
        session = Session(code, launch)
        session.after_change = write_back
        return session

    def _code(self, stage: str) -> KernelCode:
        return self._code_by_stage.setdefault(stage, KernelCode(self._unit, self._document, stage))

    @contextmanager
    def _code_to_run(
        self, stage: str, options: RunOptions
    ) -> Iterator[tuple[KernelCode, RunOptions]]:
        """For a device, the options gain its driver, and the code may be for its target."""
        if options.hardware is None:
            yield self._code(stage), options
            return
        from backend.device.process import Driver
        from gbetui.run.device.programs import compiled_for, device_to_compile_for

        with Driver(lambda: options.control.stop_requested) as driver:
            code = self._code(stage)
            if device := device_to_compile_for(self._document, driver, options.hardware):
                if device not in self._code_by_device:
                    self._code_by_device[device] = compiled_for(device, self._document, self.name)
                code = self._code_by_device[device]
            yield code, replace(options, driver=driver)

    def _launch(
        self,
        code: KernelCode,
        global_size: Size | None,
        local_size: Size | None,
        args: Sequence[object],
        offset: Size | None,
        registers: Mapping[str, object] | None,
        step_limit: int | None,
    ) -> tuple[Launch, Callable[[], None]]:
        """The launch, and a function that copies results back to arrays that were padded."""
        if step_limit is not None and not (isinstance(step_limit, Integral) and step_limit > 0):
            raise Error(f"step_limit must be a whole number from 1 up, not {step_limit!r}")
        interface = code.executable.interface
        target = code.unit.target
        if interface is None:
            if args or offset is not None:
                raise Error(f"{self.name} is bare code, which takes registers= and no arguments")
            file = register_file(registers or {}, target)
            return Launch(registers=file, step_limit=step_limit, in_place=True), lambda: None
        if registers is not None or global_size is None:
            raise Error(f"{self.name} is a kernel: it takes a global size, and no registers=")
        given = make_launch(interface, global_size, local_size, args, offset, target=target)
        self._refuse_guessed_floats(interface, args)
        arrays = CallersArrays(interface.parameters, given)
        return Launch(arrays.launch, step_limit=step_limit, in_place=True), arrays.write_back

    def _refuse_guessed_floats(self, interface: KernelInterface, args: Sequence[object]) -> None:
        """Where a binary hides a scalar's type, `1.0` must not give an integer a float's bits."""
        for index, (parameter, value) in enumerate(zip(interface.parameters, args, strict=True)):
            is_plain_float = isinstance(value, Real) and not isinstance(value, _TYPED_NUMBER)
            if is_plain_float and has_only_a_size(parameter) and self._usage.is_integer(index):
                bits = 8 * parameter.size
                problem = "its type is unknown, and the code uses it as an integer"
                advice = f"pass np.int{bits}(...) or np.float{bits}(...)"
                raise argument_error(parameter, ValueError(f"{problem}; {advice}"))

    @cached_property
    def _usage(self) -> "Usage":
        from gbetui.run.inference.usage import Usage

        assert self._unit.interface
        return Usage(self._unit.runnable.code, self._unit.interface, self._unit.target)

    def __repr__(self) -> str:
        return f"<gbetui.Kernel {self.name}{self._unit.signature} SIMD{self.simd}>"


def _check_hardware(on: str, stage: str, hardware: HardwareSettings) -> None:
    if on not in ("sim", "gpu"):
        raise Error(f"a kernel runs on 'sim' or on 'gpu', not on {on!r}")
    if on == "sim" and hardware != HardwareSettings():
        raise Error(f"{', '.join(HardwareSettings._fields)} need on='gpu'")
    if on == "gpu" and stage != "binary":
        raise Error(f"a GPU runs the stage 'binary', not {stage!r}")
    if not (isinstance(hardware.ulp, Integral) and hardware.ulp >= 0):
        raise Error(f"ulp must be a whole number from 0 up, not {hardware.ulp!r}")
    if not (isinstance(hardware.time_limit, Real) and hardware.time_limit > 0):
        raise Error(f"time_limit must be a number of seconds, not {hardware.time_limit!r}")
