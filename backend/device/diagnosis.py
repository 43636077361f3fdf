"""Why no driver lists an Intel GPU, from what Linux shows of the machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from backend.device.families import LATER_FAMILY, family_by_pci_id

_INTEL = 0x8086
_DISPLAY_CLASS = 0x03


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
    family = family_by_pci_id(pci_id) or LATER_FAMILY
    if family.driver is None:
        return [f"{name} is {family.name}, for which Intel's OpenCL driver was never made"]
    found = [*_node_obstacles(gpu, root, name, family.module)]
    drivers = _intel_drivers(root)
    unlisted = f"{name} is {family.name}, and the installed driver does not list it"
    legacy = ["legacy" in driver for driver in drivers]
    if not drivers:
        found.append(f"there is no OpenCL driver for {name}: install {family.driver}")
    elif family.is_legacy and not found and not any(legacy):
        needed = "Since 24.35 the legacy driver package is needed"
        found.append(f"{unlisted}. {needed}: install {family.driver}")
    elif not found and not family.is_legacy and (family.needs_recent_driver or all(legacy)):
        found.append(f"{unlisted}. It needs {family.driver}")
    return found or [
        f"Intel's driver is installed, but does not list {name}. "
        "`NEOReadDebugKeys=1 PrintDebugMessages=1 clinfo` shows its reason"
    ]


def _node_obstacles(gpu: Path, root: Path, name: str, module: str) -> Iterator[str]:
    node = next((root / "dev/dri" / each.name for each in gpu.glob("drm/renderD*")), None)
    if node is None:
        yield f"{name} has no render node: load the {module} module, and boot without nomodeset"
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
