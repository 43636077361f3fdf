"""Describing the devices, and choosing one."""

from collections.abc import Sequence

from backend.base.errors import Error
from backend.device.diagnosis import obstacles
from backend.device.records import OUR_GENERATION, Device
from gbetui.run.options import HardwareSettings

_LATER_GENERATIONS = {20: "Xe2", 30: "Xe3"}
_NEEDED = "a Gen9 GPU with 64-bit addresses (Skylake to Comet Lake)"


def generation_of(device: Device) -> str:
    """For other makers' devices, just their kind."""
    if device.generation is None:
        return "Intel GPU of unknown generation" if device.is_intel_gpu else device.kind
    name = _LATER_GENERATIONS.get(device.generation, f"Gen{device.generation}")
    is_low_power = device.generation == OUR_GENERATION and not device.runs_our_code
    return f"{name} LP" if is_low_power else name


def ability_of(device: Device) -> str:
    runs = "gbetui's binary, or a reference run" if device.runs_our_code else "reference runs only"
    return f"{runs}; in capture mode, which executes nothing" if device.is_capturing else runs


def describe(device: Device) -> str:
    return f"{device.name} ({generation_of(device)}, {device.platform} {device.driver})"


def advice(devices: Sequence[Device]) -> list[str]:
    """Why none of them runs our binary, and what to do. Empty if one does."""
    if any(device.runs_our_code for device in devices):
        return []
    return [
        f"{device.name} is {generation_of(device)}, and gbetui's binary needs {_NEEDED}"
        if device.generation
        else f"the driver of {device.name} does not tell its generation: update it"
        for device in devices
        if device.is_intel_gpu
    ] or obstacles()


def no_device_error(devices: Sequence[Device]) -> Error:
    lines = [f"{line}." for line in advice(devices)]
    if devices:
        lines.append("A reference run, of the driver's own code, is possible with:")
        lines += [f"  --device {device.number}  {describe(device)}" for device in devices]
    return Error("no device can run gbetui's binary", detail="\n".join(lines))


def choose(devices: Sequence[Device], settings: HardwareSettings) -> Device:
    """A device that cannot run our binary is chosen only by its name, or for a reference run."""
    if settings.device is not None:
        return _named(devices, settings.device)
    suited = [device for device in devices if device.runs_our_code]
    if settings.reference:
        suited = suited or [device for device in devices if device.is_intel_gpu]
    if not suited:
        raise no_device_error(devices)
    return suited[0]


def _named(devices: Sequence[Device], name: str) -> Device:
    if name.isdecimal():
        found = [each for each in devices if name == str(each.number)]
    else:
        wanted = name.lower()
        found = [each for each in devices if wanted in f"{describe(each)} {each.vendor}".lower()]
    if len(found) == 1 and name.strip():
        return found[0]
    if not devices:
        raise no_device_error(devices)
    listing = "\n".join(f"  {each.number}  {describe(each)}" for each in found or devices)
    cause = "several devices match" if found else "no device matches"
    raise Error(f"{cause} {name!r}; give one of these numbers", detail=listing)
