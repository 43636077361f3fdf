"""What a device is given to run: our zebin, or for a reference run the source."""

import os
import re

from backend.abi.interface import KernelInterface
from backend.base.errors import Error, Location, UnsupportedError
from backend.device.process import Driver
from backend.device.records import Device, SourceProgram
from backend.device.submission import Buffers
from backend.frontend.options import portable_options
from backend.isa.targets import GEN9
from gbetui.document.model import Document, FileKind, Unit, zebin_of
from gbetui.run.code import KernelCode
from gbetui.run.device.devices import choose, describe
from gbetui.run.launch import Launch
from gbetui.run.options import HardwareSettings

_DEVICE_TARGET = GEN9  # that of every device which `runs_our_code`


def require_kernel(unit: Unit) -> KernelInterface:
    if (interface := unit.runnable.interface) is None:
        raise Error(
            f"{unit.name} is bare code, and a GPU runs only kernels",
            Location(unit.path),
            "Start from a listing with a header: gbetui dump FILE --stage asm",
        )
    return interface


def require_device_target(unit: Unit) -> None:
    """A GPU could hang on the code of another."""
    if unit.target is not _DEVICE_TARGET:
        raise UnsupportedError(
            f"this is {unit.target.name} code, and only {_DEVICE_TARGET.name} code runs on a GPU",
            Location(unit.path),
            "The simulator runs it.",
        )


def device_for(
    code: KernelCode, launch: Launch, settings: HardwareSettings, driver: Driver
) -> Device:
    """Raises Error if there is none, or if it cannot take this code or these buffers."""
    interface = require_kernel(code.unit)
    assert launch.kernel
    Buffers(interface, launch.kernel)
    if not settings.reference:
        require_device_target(code.unit)
    device = choose(driver.devices(), settings)
    program_for(code, device, settings.reference)
    return device


def program_for(code: KernelCode, device: Device, reference: bool) -> bytes | SourceProgram:
    if author_of(code.unit, device, reference) != "driver":
        require_device_target(code.unit)
        return zebin_of([code.unit])
    document = code.document
    assert document
    if document.kind is not FileKind.OPENCL:
        message = f"a reference run needs OpenCL C, and this file is {document.kind.description}"
        detail = "" if device.runs_our_code else f"{describe(device)} cannot run Gen9 code."
        raise Error(message, Location(document.path), detail)
    source = driver_source(document)
    if device.is_intel_gpu:
        return source
    return source._replace(options=portable_options(source.options))


def author_of(unit: Unit, device: Device, reference: bool) -> str:
    """A binary file may hold another compiler's code, though it is sent in our container."""
    if reference or not device.runs_our_code:
        return "driver"
    return "file" if unit.stored_code else "gbetui"


def driver_name(document: Document) -> str:
    """What a driver's messages call the file."""
    return re.sub(r"[^\w.-]", "_", os.path.basename(document.path))


def driver_source(document: Document) -> SourceProgram:
    """Drivers split their options in different ways, so macros go into the text."""
    directives = []
    options = []
    folders = [os.path.dirname(document.path)]
    words = iter(document.settings.options)
    for word in words:
        if not word.startswith(("-D", "-U", "-I")):
            options.append(word)
            continue
        value = word[2:] or next(words, "")
        name, has_body, body = value.partition("=")
        if word.startswith("-I"):
            folders.append(value)
        elif word.startswith("-D"):
            directives.append(f"#define {name} {body if has_body else 1}")
        else:
            directives.append(f"#undef {name}")
    if not any(option.startswith("-cl-std=") for option in options):
        options.append("-cl-std=CL1.2")
    name = driver_name(document)
    text = "\n".join([*directives, f'#line 1 "{name}"', document.sources[document.path]])
    return SourceProgram(text, tuple(options), tuple(folders))
