"""The numbers by which a binary names its device."""

from collections.abc import Mapping
from typing import NamedTuple

from backend.base.errors import Error, Location, UnsupportedError
from backend.isa.targets import GEN8, GEN9, GEN9_LP, GEN11, XE2, XE_HPG, XE_LP, XE_LPG, Target


class Part(NamedTuple):
    """As much as one number says of a device."""

    name: str
    target: Target | None = None  # None if gbetui cannot read its code
    devices: str = ""  # ocloc's names for it, by which `--target` picks it from an archive
    other_target: Target | None = None  # that the same number stands for, if `--target` says so


_CORES = {
    9: Part("Gen7"),
    10: Part("Gen7.5"),
    11: Part("Gen8", GEN8),
    12: Part("Gen9", GEN9),
    13: Part("Gen10"),
    15: Part("Gen11", GEN11),
    16: Part("Gen11", GEN11),
    17: Part("Gen12"),
    18: Part("Xe-LP", XE_LP),
    0xC05: Part("Xe-HP"),
    0xC07: Part("Xe-HPG", XE_HPG, other_target=XE_LPG),
    0xC08: Part("Xe-HPC"),
    0xC09: Part("Xe2", XE2),
    0x1E00: Part("Xe3"),
    0x2300: Part("Xe3P"),
}
_PRODUCTS = {
    16: Part("Broadwell", GEN8, "bdw"),
    17: Part("Cherry Trail"),
    18: Part("Skylake", GEN9, "skl"),
    19: Part("Kaby Lake", GEN9, "kbl"),
    20: Part("Coffee Lake", GEN9, "cfl whl aml cml"),
    22: Part("Broxton", GEN9_LP, "bxt apl"),
    23: Part("Gemini Lake", GEN9_LP, "glk"),
    26: Part("Ice Lake", GEN11, "icllp icl"),
    27: Part("Lakefield", GEN11, "lkf"),
    28: Part("Elkhart Lake", GEN11, "ehl jsl"),
    29: Part("Tiger Lake", XE_LP, "tgllp tgl"),
    30: Part("Rocket Lake", XE_LP, "rkl"),
    31: Part("Alder Lake S", XE_LP, "adl-s adls rpl-s"),
    32: Part("Alder Lake P", XE_LP, "adl-p adlp rpl-p"),
    33: Part("Alder Lake N", XE_LP, "adl-n adln"),
    1210: Part("DG1", XE_LP, "dg1"),
    1250: Part("Xe-HP"),
    1270: Part("Alchemist", XE_HPG, "dg2"),
    1271: Part("Ponte Vecchio (Xe-HPC)"),
    1272: Part("Meteor Lake", XE_LPG, "mtl"),
    1273: Part("Arrow Lake", XE_LPG, "arl"),
    1274: Part("Battlemage", XE2, "bmg"),
    1275: Part("Lunar Lake", XE2, "lnl lnl-m"),
    1300: Part("Panther Lake (Xe3)"),
}
_IP_VERSIONS = {  # by the major and the minor number
    (8, 0): _PRODUCTS[16],
    (9, 0): _PRODUCTS[18],
    (9, 1): _PRODUCTS[19],
    (9, 2): _PRODUCTS[20],
    (9, 3): _PRODUCTS[22],
    (9, 4): _PRODUCTS[23],
    (9, 5): Part("Whiskey Lake", GEN9, "whl"),
    (9, 6): Part("Amber Lake", GEN9, "aml"),
    (9, 7): Part("Comet Lake", GEN9, "cml"),
    (11, 0): _PRODUCTS[26],
    (11, 1): _PRODUCTS[27],
    (11, 2): _PRODUCTS[28],
    (12, 0): _PRODUCTS[29],
    (12, 1): _PRODUCTS[30],
    (12, 2): _PRODUCTS[31],
    (12, 3): _PRODUCTS[32],
    (12, 4): _PRODUCTS[33],
    (12, 10): _PRODUCTS[1210],
    (12, 50): _PRODUCTS[1250],
    (12, 55): Part("Alchemist G10", XE_HPG, "dg2 acm-g10 dg2-g10 ats-m150"),
    (12, 56): Part("Alchemist G11", XE_HPG, "acm-g11 dg2-g11 ats-m75"),
    (12, 57): Part("Alchemist G12", XE_HPG, "acm-g12 dg2-g12"),
    (12, 60): _PRODUCTS[1271],
    (12, 61): _PRODUCTS[1271],
    (12, 70): Part("Meteor Lake U", XE_LPG, "mtl mtl-u mtl-m mtl-s arl-u arl-s"),
    (12, 71): Part("Meteor Lake H", XE_LPG, "mtl-h mtl-p"),
    (12, 74): Part("Arrow Lake H", XE_LPG, "arl arl-h"),
    (20, 1): Part("Battlemage G21", XE2, "bmg bmg-g21"),
    (20, 2): Part("Battlemage G31", XE2, "bmg-g31"),
    (20, 4): _PRODUCTS[1275],
    (30, 0): _PRODUCTS[1300],
    (30, 1): _PRODUCTS[1300],
}
_MAJOR_SHIFT = 22
_MINOR_SHIFT = 14


def core_of(target: Target) -> int:
    """The number to write into a binary. A more exact one would shut out some devices."""
    for number, part in _CORES.items():
        if target in (part.target, part.other_target) and target.can_compile:
            return number
    raise Error(f"cannot build for {target.name}: gbetui only opens, checks and simulates its code")


def is_built_by_ocloc(target: Target) -> bool:
    return any(part.target is target for part in _PRODUCTS.values())


def by_version(major: int, minor: int) -> Part | None:
    return _IP_VERSIONS.get((major, minor))


def identify(core: int = 0, product: int = 0, ip_version: int = 0) -> Part | None:
    """By the most exact number that is known. 0 stands for one that the file does not give."""
    major = ip_version >> _MAJOR_SHIFT
    minor = ip_version >> _MINOR_SHIFT & 0xFF
    if part := by_version(major, minor) or _PRODUCTS.get(product) or _CORES.get(core):
        return part
    given: Mapping[str, int] = {
        f"IP version {major}.{minor}": ip_version,
        f"product family {product}": product,
        f"core family {core}": core,
    }
    return next((Part(f"an unknown device ({text})") for text, n in given.items() if n), None)


def target_of(part: Part, place: Location, wanted: Target | None = None) -> Target:
    if part.target is None:
        message = f"this binary is for {part.name}, whose code gbetui cannot read"
        advice = "It reads Gen8 to Xe2. Compile for one of those: ocloc compile -device dg2"
        raise UnsupportedError(message, place, advice)
    return wanted if wanted and wanted is part.other_target else part.target
