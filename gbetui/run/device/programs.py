"""What a device is given to run: our zebin, or for a reference run the source."""

from contextlib import suppress

from backend.abi.interface import KernelInterface
from backend.base.errors import Error, Location, UnsupportedError
from backend.device.process import Driver
from backend.device.records import Device, SourceProgram
from backend.device.submission import Buffers
from backend.frontend.options import portable_options
from gbetui.document.driver_source import driver_source
from gbetui.document.model import Document, FileKind, Unit, zebin_of
from gbetui.document.opening import open_data
from gbetui.run.code import KernelCode
from gbetui.run.device.devices import choose, describe
from gbetui.run.launch import Launch
from gbetui.run.options import HardwareSettings


def require_kernel(unit: Unit) -> KernelInterface:
    if (interface := unit.runnable.interface) is None:
        raise Error(
            f"{unit.name} is bare code, and a GPU runs only kernels",
            Location(unit.path),
            "Start from a listing with a header: gbetui dump FILE --stage asm",
        )
    return interface


def require_sendable(unit: Unit) -> None:
    """For code that no device could take, looking for one would give the wrong advice."""
    if not unit.target.can_compile:
        message = f"this is {unit.target.name} code, which gbetui sends to no GPU"
        raise UnsupportedError(message, Location(unit.path), "The simulator runs it.")
    require_kernel(unit)


class WrongTargetError(Error):
    """The code is for another GPU than the device, which could hang on it."""


def _require_fit(unit: Unit, device: Device) -> None:
    others = [each for each in (unit.target, unit.executable.target) if each.name != device.target]
    if not others:
        return
    message = f"this is {others[0].name} code, and {device.name} runs {device.target} code"
    if unit.build.selection:
        advice = f"Choose the target {device.target}, or name none and the device decides."
    else:
        advice = f"The simulator runs it. For this device, compile the source for {device.target}."
    raise WrongTargetError(message, Location(unit.path), advice)


def has_open_target(document: Document) -> bool:
    """Whether it is compiled here, and the user has named no target."""
    return bool(document.data) and document.kind.is_compiled and document.settings.target is None


def device_to_compile_for(
    document: Document, driver: Driver, settings: HardwareSettings
) -> Device | None:
    """The one that would be chosen, if the target is open and the device has another."""
    if has_open_target(document):
        devices = driver.devices()
        with suppress(Error):  # a mistake in the file comes first, and the run then meets this one
            device = choose(devices, settings)
            return None if device.target in (None, document.target.name) else device
    return None


def compiled_for(device: Device, document: Document, kernel: str | None) -> KernelCode:
    settings = document.settings._replace(target=device.target)
    rebuilt = open_data(document.path, document.data, settings)
    if error := rebuilt.error or rebuilt.unit(kernel).build.error:
        note = f"It was compiled for {device.target}, the target of {device.name}."
        detail = "\n".join(filter(None, (error.detail, note)))
        raise type(error)(error.message, error.location, detail)
    return KernelCode(rebuilt.unit(kernel), rebuilt)


def device_for(
    code: KernelCode, launch: Launch, settings: HardwareSettings, driver: Driver
) -> Device:
    """Raises Error if there is none, or if it cannot take this code or these buffers."""
    interface = require_kernel(code.unit)
    assert launch.kernel
    Buffers(interface, launch.kernel)
    require_sendable(code.unit)
    device = choose(driver.devices(), settings, code.unit.target.name)
    program_for(code, device, settings.reference)
    return device


def program_for(code: KernelCode, device: Device, reference: bool) -> bytes | SourceProgram:
    if author_of(code, device, reference) != "driver":
        _require_fit(code.unit, device)
        return zebin_of([code.unit])
    document = code.document
    assert document
    if document.kind is not FileKind.OPENCL:
        message = f"a reference run needs OpenCL C, and this file is {document.kind.description}"
        detail = "" if device.runs_our_code else f"{describe(device)} cannot run its code."
        raise Error(message, Location(document.path), detail)
    path = document.path
    source = driver_source(path, document.sources[path], document.settings.options)
    if device.is_intel_gpu:
        return source
    return source._replace(options=portable_options(source.options))


def author_of(code: KernelCode, device: Device, reference: bool) -> str:
    """A binary file may hold another compiler's code, though it is sent in our container."""
    if reference or not device.runs_our_code:
        return "driver"
    if code.document and code.document.is_by_ocloc:
        return "ocloc"
    return "file" if code.unit.stored_code else "gbetui"
