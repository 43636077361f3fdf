"""Describing the devices, and choosing one."""

from collections.abc import Sequence

from backend.base.errors import Error
from backend.device.diagnosis import obstacles
from backend.device.records import Device
from gbetui.run.options import HardwareSettings

_LATER_GENERATIONS = {20: "Xe2", 30: "Xe3"}
_NEEDED = "one of the GPUs from Gen8 to Xe2 that it has a target for"


def generation_of(device: Device) -> str | None:
    """As JSON gives it. Three families are Gen12."""
    if device.generation is None:
        return None
    name = _LATER_GENERATIONS.get(device.generation, f"Gen{device.generation}")
    return f"{name} LP" if name == "Gen9" and not device.runs_our_code else name


def family_name(device: Device) -> str:
    """For other makers' devices, just their kind."""
    if not device.is_intel_gpu:
        return device.kind
    return device.family or generation_of(device) or "Intel GPU of unknown generation"


def ability_of(device: Device) -> str:
    ours = f"gbetui's binary for {device.target}, or a reference run"
    runs = ours if device.runs_our_code else "reference runs only"
    return f"{runs}; in capture mode, which executes nothing" if device.is_capturing else runs


def describe(device: Device) -> str:
    return f"{device.name} ({family_name(device)}, {device.platform} {device.driver})"


def advice(devices: Sequence[Device]) -> list[str]:
    """Why none of them runs our binary, and what to do. Empty if one does."""
    if any(device.runs_our_code for device in devices):
        return []
    return [_why_unsuited(device) for device in devices if device.is_intel_gpu] or obstacles()


def _why_unsuited(device: Device) -> str:
    if device.generation is None:
        return f"the driver of {device.name} does not tell its generation: update it"
    needed = _NEEDED if device.address_bits == 64 else "64-bit addresses, which it lacks"
    return f"{device.name} is {family_name(device)}, and gbetui's binary needs {needed}"


def no_device_error(devices: Sequence[Device]) -> Error:
    lines = [f"{line}." for line in advice(devices)]
    if devices:
        lines.append("A reference run, of the driver's own code, is possible with:")
        lines += [f"  --device {device.number}  {describe(device)}" for device in devices]
    return Error("no device can run this Gen code", detail="\n".join(lines))


def choose(
    devices: Sequence[Device], settings: HardwareSettings, target: str | None = None
) -> Device:
    """One that runs code for `target` comes first.

    A device that cannot run our binary is chosen only by its name, or for a reference run.
    """
    if settings.device is not None:
        return _named(devices, settings.device)
    suited = [device for device in devices if device.runs_our_code]
    if settings.reference:
        suited = suited or [device for device in devices if device.is_intel_gpu]
    if not suited:
        raise no_device_error(devices)
    return next((device for device in suited if device.target == target), suited[0])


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
