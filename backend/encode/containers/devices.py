"""The numbers by which a binary names its device."""

from typing import NamedTuple

from backend.base.errors import Error, Location, UnsupportedError
from backend.isa.targets import GEN9, GEN9_LP, Target


class Part(NamedTuple):
    name: str
    target: Target | None = None  # None if its instructions are not Gen9's


_GEN9_CORE = 12
_CORES = {
    9: Part("Gen7"),
    10: Part("Gen7.5"),
    11: Part("Gen8"),
    _GEN9_CORE: Part("Gen9", GEN9),
    13: Part("Gen10"),
    15: Part("Gen11"),
    16: Part("Gen11"),
    17: Part("Gen12"),
    18: Part("Gen12"),
    0xC05: Part("Xe-HP"),
    0xC07: Part("Xe-HPG"),
    0xC08: Part("Xe-HPC"),
}
_PRODUCTS = {
    16: Part("Broadwell (Gen8)"),
    18: Part("Skylake", GEN9),
    19: Part("Kaby Lake", GEN9),
    20: Part("Coffee Lake", GEN9),
    22: Part("Broxton", GEN9_LP),
    23: Part("Gemini Lake", GEN9_LP),
    26: Part("Ice Lake (Gen11)"),
    27: Part("Lakefield (Gen11)"),
    28: Part("Elkhart Lake (Gen11)"),
    29: Part("Tiger Lake (Gen12)"),
    30: Part("Rocket Lake (Gen12)"),
    31: Part("Alder Lake S (Gen12)"),
    32: Part("Alder Lake P (Gen12)"),
    33: Part("Alder Lake N (Gen12)"),
    1210: Part("DG1 (Gen12)"),
    1250: Part("Xe-HP"),
    1270: Part("Alchemist (Xe-HPG)"),
    1271: Part("Ponte Vecchio (Xe-HPC)"),
}


def core_of(target: Target) -> int:
    """The number to write into a binary."""
    for number, part in _CORES.items():
        if part.target is target:
            return number
    raise Error(f"cannot build for {target.name}: that target only checks code")


def by_core(number: int) -> Part:
    return _CORES.get(number, Part(f"an unknown generation (core family {number})"))


def by_product(number: int) -> Part:
    return _PRODUCTS.get(number, Part(f"an unknown device (product family {number})"))


def by_ip_version(number: int) -> Part:
    generation = number >> 22
    return by_core(_GEN9_CORE) if generation == 9 else Part(f"Gen{generation}")


def target_of(part: Part, place: Location) -> Target:
    if part.target is None:
        message = f"this binary is for {part.name}, and gbetui reads Gen9 code only"
        raise UnsupportedError(message, place, "Compile it with: ocloc compile -device skl")
    return part.target
