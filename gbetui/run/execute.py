"""The one way to run: in the simulator, and then perhaps on a device."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from backend.abi.images import Image
from backend.base.errors import Error
from backend.isa.targets import Target
from gbetui.document.model import Unit
from gbetui.document.registers import accesses
from gbetui.run.buffers import Buffer, count_changes
from gbetui.run.checking import run_with_checks
from gbetui.run.code import KernelCode
from gbetui.run.data.registers import dtype_of
from gbetui.run.launch import Launch
from gbetui.run.options import RunOptions
from gbetui.run.result import Result


def execute(code: KernelCode, launch: Launch, options: RunOptions) -> Result:
    """With `options.hardware`, code that can hang the GPU is not sent unless it is forced."""
    code.executable  # noqa: B018 (code that cannot run is refused before a driver starts)
    if options.hardware and launch.kernel and launch.kernel.program_data is not None:
        raise Error("a device starts each run with fresh program-scope variables")
    if options.hardware:
        from gbetui.run.submit import run_on_device  # a plain run starts without the driver

        return run_on_device(code, launch, options, _simulate)
    result = _simulate(code, launch, options)
    count_changes(result.buffers)
    return result


def _simulate(code: KernelCode, launch: Launch, options: RunOptions) -> Result:
    if launch.inference is None:
        result = _simulate_once(code, launch, options)
    else:
        from gbetui.run.search import SizeSearch  # the Python API starts without the inference

        result = SizeSearch(code, launch, options, _simulate_once).run()
        launch = result.launch
    if result.recording is None:
        return result
    from gbetui.run.profile.summing import make_profile  # a plain run starts without the model

    profile = make_profile(code.executable, launch.kernel, result.recording)
    return replace(result, profile=profile, recording=None)


def _simulate_once(code: KernelCode, launch: Launch, options: RunOptions) -> Result:
    is_in_place = launch.in_place and options.hardware is None  # or a device has the last word
    working = launch if is_in_place else launch.copy()
    outcome = run_with_checks(code, working, options)
    registers = None
    if launch.kernel is None and outcome.registers is not None:
        registers = _register_rows(outcome.registers, code.unit.target)
    result = Result(
        undefined=bool(code.unit.findings),
        ending=str(outcome.ending),
        instructions=outcome.instructions,
        findings=[*outcome.findings],
        output=outcome.output,
        registers=registers,
        notes=outcome.notes,
        stopped_at=outcome.stopped_at,
        unset=outcome.unset,
        recording=outcome.recording,
    )
    if is_in_place:
        return result
    if registers is None:
        buffers = _kernel_buffers(code.unit, launch, working)
    else:
        buffers = _register_buffers(code.unit, launch, registers)
    return replace(result, launch=launch, buffers=buffers)


def _kernel_buffers(unit: Unit, before: Launch, after: Launch) -> list[Buffer]:
    assert unit.interface and before.kernel and after.kernel
    width = before.kernel.global_size[0] if before.kernel.dimensions > 1 else 0
    rows = zip(
        unit.interface.parameters, before.kernel.arguments, after.kernel.arguments, strict=True
    )
    buffers = []
    for parameter, old, new in rows:
        if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
            row_length = old.shape[-1] if old.ndim > 1 else width
            buffers.append(Buffer(parameter.name, old, new, row_length))
        elif isinstance(old, Image) and isinstance(new, Image):
            row_length = new.width * new.format.channels
            buffers.append(Buffer(parameter.name, old.array, new.array, row_length, new))
    return buffers


def _register_rows(file: bytes, target: Target) -> NDArray[np.uint8]:
    data = bytearray(file[: target.grf_file_bytes])
    return np.frombuffer(data, np.uint8).reshape(-1, target.grf_bytes)


def _register_buffers(unit: Unit, launch: Launch, after: NDArray[np.uint8]) -> list[Buffer]:
    """The registers that bare code uses or that hold anything, each in the type of its last use."""
    assert launch.registers
    before = _register_rows(launch.registers, unit.target)
    dtypes = {
        address // unit.target.grf_bytes: dtype_of(type)
        for instruction in unit.instructions
        for _, type, addresses in accesses(instruction, unit.target)
        for address in addresses
    }
    buffers = []
    for number, (old, new) in enumerate(zip(before, after, strict=True)):
        if number in dtypes or old.any() or new.any():
            dtype = dtypes.get(number, np.dtype(np.uint32))
            buffers.append(Buffer(f"r{number}", old.view(dtype), new.view(dtype)))
    return buffers
