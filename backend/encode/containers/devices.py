"""The numbers by which a binary names its device."""

from typing import NamedTuple

from backend.base.errors import Error, UnsupportedError
from backend.base.location import Location
from backend.isa.targets import GEN9, GEN9_LP, Target


class Device(NamedTuple):
    name: str
    target: Target | None = None  # None if its instructions are not Gen9's


_GEN9_CORE = 12
_CORES = {
    9: Device("Gen7"),
    10: Device("Gen7.5"),
    11: Device("Gen8"),
    _GEN9_CORE: Device("Gen9", GEN9),
    13: Device("Gen10"),
    15: Device("Gen11"),
    16: Device("Gen11"),
    17: Device("Gen12"),
    18: Device("Gen12"),
    0xC05: Device("Xe-HP"),
    0xC07: Device("Xe-HPG"),
    0xC08: Device("Xe-HPC"),
}
_PRODUCTS = {
    16: Device("Broadwell (Gen8)"),
    18: Device("Skylake", GEN9),
    19: Device("Kaby Lake", GEN9),
    20: Device("Coffee Lake", GEN9),
    22: Device("Broxton", GEN9_LP),
    23: Device("Gemini Lake", GEN9_LP),
    26: Device("Ice Lake (Gen11)"),
    27: Device("Lakefield (Gen11)"),
    28: Device("Elkhart Lake (Gen11)"),
    29: Device("Tiger Lake (Gen12)"),
    30: Device("Rocket Lake (Gen12)"),
    31: Device("Alder Lake S (Gen12)"),
    32: Device("Alder Lake P (Gen12)"),
    33: Device("Alder Lake N (Gen12)"),
    1210: Device("DG1 (Gen12)"),
    1250: Device("Xe-HP"),
    1270: Device("Alchemist (Xe-HPG)"),
    1271: Device("Ponte Vecchio (Xe-HPC)"),
}


def core_of(target: Target) -> int:
    """The number to write into a binary."""
    for number, device in _CORES.items():
        if device.target is target:
            return number
    raise Error(f"cannot build for {target.name}: that target only checks code")


def by_core(number: int) -> Device:
    return _CORES.get(number, Device(f"an unknown generation (core family {number})"))


def by_product(number: int) -> Device:
    return _PRODUCTS.get(number, Device(f"an unknown device (product family {number})"))


def by_ip_version(number: int) -> Device:
    generation = number >> 22
    return by_core(_GEN9_CORE) if generation == 9 else Device(f"Gen{generation}")


def target_of(device: Device, place: Location) -> Target:
    if device.target is None:
        message = f"this binary is for {device.name}, and gbetui reads Gen9 code only"
        raise UnsupportedError(message, place, "Compile it with: ocloc compile -device skl")
    return device.target
