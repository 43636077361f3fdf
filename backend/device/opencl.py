"""The OpenCL calls. Only the child process imports this."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import pyopencl as cl

from backend.base.reading import encode_text
from backend.device.families import family_of, generation_of
from backend.device.memory import DeviceMemory
from backend.device.modes import is_capturing
from backend.device.records import (
    COMPILING,
    LOADING,
    Device,
    Execution,
    SourceProgram,
    Submission,
)

_INTEL = 0x8086
_INTEL_PLATFORM = "Intel(R) OpenCL"  # Mesa and Beignet list the same GPUs, and load no zebin
_IP_VERSION_QUERY = 0x4250  # of cl_intel_device_attribute_query, like the next
_PCI_ID_QUERY = 0x4251


class RefusedError(Exception):
    """Its arguments are those of a DriverFailure."""


class Runtime:
    def __init__(self) -> None:
        handles = [handle for platform in _platforms() for handle in _handles(platform)]
        self._handles = {_described(number, each): each for number, each in enumerate(handles)}
        self.devices = list(self._handles)
        self._queues: dict[Device, cl.CommandQueue] = {}

    def run(
        self, submission: Submission, announce: Callable[[str], None], printed: Callable[[], str]
    ) -> Execution | None:
        """`printed` gives what has gone to the standard output since it was last called."""
        announce("opening the device")
        queue = self._queue(submission.device)
        is_source = isinstance(submission.program, SourceProgram)
        announce(COMPILING if is_source else LOADING)
        kernel = cl.Kernel(_built(queue, submission.program), submission.kernel)

        announce("setting the arguments")
        memory = DeviceMemory(queue, submission)
        arguments = [*map(memory.converted, submission.arguments)]  # which must outlive the run
        for index, argument in enumerate(arguments):
            kernel.set_arg(index, argument)

        announce("running the kernel")
        printed()
        sizes = submission.global_size, submission.local_size, submission.offset
        event = cl.enqueue_nd_range_kernel(queue, kernel, *sizes)
        queue.finish()
        # After a GPU hang, a driver may tell only through the event.
        if status := event.command_execution_status:
            raise RefusedError(f"the kernel ended with status {status}; the GPU may have hung")
        if submission.device.is_intel_gpu and is_capturing():
            return None

        announce("reading the results")
        return Execution(memory.contents(), _seconds(event), printed())

    def _queue(self, device: Device) -> cl.CommandQueue:
        if device not in self._handles:
            raise RefusedError(f"{device.name} is no longer among the devices")
        if device not in self._queues:
            profiling = cl.command_queue_properties.PROFILING_ENABLE
            context = cl.Context([self._handles[device]])
            self._queues[device] = cl.CommandQueue(context, properties=profiling)
        return self._queues[device]


def _platforms() -> list[cl.Platform]:
    with suppress(cl.Error):  # OpenCL calls it an error to have none
        return [*cl.get_platforms()]
    return []


def _handles(platform: cl.Platform) -> list[cl.Device]:
    with suppress(cl.Error):
        return [*platform.get_devices()]
    return []


def _described(number: int, handle: cl.Device) -> Device:
    platform = handle.platform
    kinds = (kind for kind in ("GPU", "CPU") if handle.type & getattr(cl.device_type, kind))
    kind = next(kinds, "accelerator")
    is_intel_gpu = (
        kind == "GPU" and handle.vendor_id == _INTEL and platform.name.startswith(_INTEL_PLATFORM)
    )
    device = Device(
        number,
        handle.name.strip(),
        platform.name.strip(),
        platform.vendor.strip(),
        handle.driver_version.strip(),
        kind,
        handle.address_bits,
    )
    return _as_intel_gpu(device, handle) if is_intel_gpu else device


def _as_intel_gpu(device: Device, handle: cl.Device) -> Device:
    """A GPU with 32 address bits would load our code too, but its pointers are offsets."""
    ip_version = _attribute(handle, _IP_VERSION_QUERY)
    family = family_of(_attribute(handle, _PCI_ID_QUERY), ip_version)
    target = family.target if family and device.address_bits == 64 else None
    return replace(
        device,
        is_intel_gpu=True,
        generation=family.generation if family else generation_of(ip_version),
        is_capturing=is_capturing(),
        family=family.name if family else None,
        target=target.name if target and target.can_compile else None,
    )


def _attribute(handle: cl.Device, query: int) -> int:
    """pyopencl refuses these queries, so they go straight to the loader that it is linked to."""
    answer = ctypes.c_uint32()
    with suppress(OSError, AttributeError):
        ctypes.CDLL(cl._cl.__file__).clGetDeviceInfo(
            ctypes.c_void_p(handle.int_ptr),
            ctypes.c_uint32(query),
            ctypes.c_size_t(ctypes.sizeof(answer)),
            ctypes.byref(answer),
            None,
        )
    return answer.value


def _built(queue: cl.CommandQueue, program: bytes | SourceProgram) -> cl.Program:
    if isinstance(program, SourceProgram):
        compiled = cl.Program(queue.context, encode_text(program.text))
        options = [*program.options]
    else:
        compiled = cl.Program(queue.context, [queue.device], [program])
        options = []
    try:
        compiled.build(options)
    except cl.Error as error:
        log = compiled.get_build_info(queue.device, cl.program_build_info.LOG)  # type: ignore[no-untyped-call]
        raise RefusedError(cause_of(error), str(log)) from None
    return compiled


def _seconds(event: cl.Event) -> float | None:
    with suppress(cl.Error):
        if (nanoseconds := event.profile.end - event.profile.start) > 0:
            return nanoseconds / 1e9
    return None


def cause_of(error: Exception) -> str:
    """Such as "clBuildProgram failed: INVALID_BINARY", which pyopencl says three times."""
    return str(error).partition("\n")[0].partition(" - ")[0] or type(error).__name__
