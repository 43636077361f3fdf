"""Why no driver lists an Intel GPU, from what Linux shows of the machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_INTEL = 0x8086
_DISPLAY_CLASS = 0x03
_FIRST_WITH_DRIVER = 8
_FIRST_NOT_LEGACY = 12

# A PCI device id's high byte gives the generation. Any that is not here is 12 or later.
_GENERATIONS = {
    7: (0x00, 0x01, 0x04, 0x0A, 0x0C, 0x0D, 0x0F, 0x25, 0x27, 0x29, 0x2A, 0x2E, 0xA0),  # or older
    8: (0x16, 0x22),
    9: (0x19, 0x1A, 0x31, 0x3E, 0x59, 0x5A, 0x87, 0x9B),
    11: (0x45, 0x4E, 0x8A, 0x98),
}
_BROXTON_AMONG_HASWELLS = 0x0A84

_LEGACY_PACKAGES = (
    "install intel-opencl-icd-legacy1 from Intel's compute-runtime releases, or your "
    "distribution's legacy package. Debian 12's intel-opencl-icd also serves"
)


def obstacles(root: Path = Path("/")) -> list[str]:
    """One sentence for each cause, with what to do about it."""
    if sys.platform != "linux":
        return ["no Intel GPU was found. The hardware run is made for Intel's Linux driver"]
    gpus = [
        folder
        for folder in sorted(root.glob("sys/bus/pci/devices/*"))
        if (_number(folder / "vendor"), _number(folder / "class") >> 16) == (_INTEL, _DISPLAY_CLASS)
    ]
    if not gpus:
        return [
            "there is no Intel GPU in this machine. If it has one, enable it in the firmware, "
            "or pass it through to this virtual machine"
        ]
    return [obstacle for gpu in gpus for obstacle in _obstacles_of(gpu, root)]


def _obstacles_of(gpu: Path, root: Path) -> list[str]:
    pci_id = _number(gpu / "device")
    name = f"the Intel GPU 0x{pci_id:04X}"
    generation = _generation(pci_id)
    if generation < _FIRST_WITH_DRIVER:
        return [f"{name} is Gen7.5 or older, and Intel's OpenCL driver starts at Gen8"]
    found = [*_node_obstacles(gpu, root, name)]
    drivers = _intel_drivers(root)
    is_legacy = generation < _FIRST_NOT_LEGACY
    if not drivers:
        cure = _LEGACY_PACKAGES if is_legacy else "install intel-opencl-icd"
        found.append(f"there is no OpenCL driver for {name}: {cure}")
    elif is_legacy and not found and not any("legacy" in driver for driver in drivers):
        found.append(
            f"{name} is Gen{generation}, and the installed driver does not list it. Since 24.35 "
            f"the legacy driver package is needed: {_LEGACY_PACKAGES}"
        )
    return found or [
        f"Intel's driver is installed, but does not list {name}. "
        "`NEOReadDebugKeys=1 PrintDebugMessages=1 clinfo` shows its reason"
    ]


def _node_obstacles(gpu: Path, root: Path, name: str) -> Iterator[str]:
    node = next((root / "dev/dri" / each.name for each in gpu.glob("drm/renderD*")), None)
    if node is None:
        yield f"{name} has no render node: load the i915 module, and boot without nomodeset"
    elif not node.exists():
        yield f"{node} is missing. A container needs --device /dev/dri"
    elif not os.access(node, os.R_OK | os.W_OK):
        group = "render"
        with suppress(KeyError):
            group = node.group()
        yield (
            f"there is no permission to open the render node {node}: "
            f"run `sudo usermod -aG {group} $USER`, and log in again"
        )


def _generation(pci_id: int) -> int:
    if pci_id == _BROXTON_AMONG_HASWELLS:
        return 9
    known = (number for number, bytes in _GENERATIONS.items() if pci_id >> 8 in bytes)
    return next(known, _FIRST_NOT_LEGACY)


def _intel_drivers(root: Path) -> list[str]:
    """The libraries that the OpenCL loader is told to try."""
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or root / "etc/OpenCL/vendors")
    files = vendors.glob("*.icd") if vendors.is_dir() else [vendors]
    return [library for library in map(_text, files) if "igdrcl" in library]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""


def _number(path: Path) -> int:
    with suppress(ValueError):
        return int(_text(path), 16)
    return 0
