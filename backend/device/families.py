"""Intel's GPU families: how to tell them apart, which target each runs, and what drives it."""

from typing import NamedTuple

from backend.encode.containers.devices import identify
from backend.isa.targets import GEN8, GEN9, GEN9_LP, GEN11, XE2, XE_HPG, XE_LP, XE_LPG, Target

_LEGACY_DRIVER = (
    "intel-opencl-icd-legacy1 from Intel's compute-runtime releases, or your "
    "distribution's legacy package. Debian 12's intel-opencl-icd also serves"
)
_USUAL_DRIVER = "intel-opencl-icd"
_RECENT_DRIVER = "intel-opencl-icd 24.35 or later. Debian 12's is too old"
_NEWEST_DRIVER = "the newest intel-opencl-icd, from Intel's compute-runtime releases"
_IP_MAJOR_SHIFT = 22  # older drivers give major << 16 | minor << 8 | 1 if the GPU is discrete


class Family(NamedTuple):
    name: str
    generation: int
    target: Target | None
    pci_ids: str  # what its PCI device ids start with, in hexadecimal
    old_versions: tuple[int, ...] = ()  # what older drivers give as its IP version
    driver: str | None = _USUAL_DRIVER  # what to install; None if Intel has no OpenCL driver
    module: str = "i915"  # Linux's

    @property
    def is_legacy(self) -> bool:
        return self.driver == _LEGACY_DRIVER

    @property
    def needs_recent_driver(self) -> bool:
        return self.driver in (_RECENT_DRIVER, _NEWEST_DRIVER)


# Where a PCI id fits two rows, the first counts.
FAMILIES = (
    Family("Gen8", 8, GEN8, "16", (0x08_0000,), _LEGACY_DRIVER),
    Family("Gen9", 9, GEN9, "19 3E 59 87 9B", (0x09_0000,), _LEGACY_DRIVER),
    Family("Gen9 LP", 9, GEN9_LP, "0A84 1A 31 5A 9906", (), _LEGACY_DRIVER),
    Family("Gen11", 11, GEN11, "45 4E 8A 98", (0x0B_0000,), _LEGACY_DRIVER),
    Family("Xe-LP", 12, XE_LP, "46 49 4C 9A A7", (0x0C_0000, 0x0C_0001)),
    Family("Xe-HPG", 12, XE_HPG, "4F 56", (0x0C_0701,)),
    Family("Xe-LPG", 12, XE_LPG, "7D B6", (0x0C_0700,), _RECENT_DRIVER),
    Family("Xe2", 20, XE2, "64 E2", (), _RECENT_DRIVER, "xe"),
    Family("Xe-HPC", 12, None, "0B", (0x0C_0801,)),
    Family("Xe3", 30, None, "B0 FD", (), _NEWEST_DRIVER, "xe"),
    Family("Cherry Trail", 8, None, "22", (), None),
    Family("Gen7.5 or older", 7, None, "00 01 04 0A 0C 0D 0F 25 27 29 2A 2E A0", (), None),
)
LATER_FAMILY = Family("newer than gbetui", 0, None, "", (), _NEWEST_DRIVER, "xe")


def family_by_pci_id(pci_id: int) -> Family | None:
    digits = f"{pci_id:04X}"
    fitting = (each for each in FAMILIES if digits.startswith(tuple(each.pci_ids.split())))
    return next(fitting, None) if pci_id else None


def family_of_target(target: Target) -> Family:
    return next(each for each in FAMILIES if each.target is target)


def family_of(pci_id: int, ip_version: int) -> Family | None:
    """From a driver's answers; 0 stands for none. A current IP version is the more exact."""
    by_id = family_by_pci_id(pci_id)
    if not ip_version >> _IP_MAJOR_SHIFT:
        return by_id or next((each for each in FAMILIES if ip_version in each.old_versions), None)
    part = identify(ip_version=ip_version)
    if part and part.target:
        return family_of_target(part.target)
    # A later GPU may get ids beside those of a family that we compile for.
    return None if by_id and by_id.target else by_id


def generation_of(ip_version: int) -> int | None:
    return ip_version >> _IP_MAJOR_SHIFT or ip_version >> 16 or None
