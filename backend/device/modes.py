"""Intel's driver can stand in for a GPU. Then it still lists one, and reports every run done."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

RECEIVER = "SetCommandStreamReceiver"
_CAPTURE = 1
_ON_HARDWARE = (0, 3)  # 3 also keeps a capture. The rest talk to a simulator over the network
_PREFIXES = ("NEO_OCL_", "NEO_", "")  # newer drivers also read a setting under these
_GPU_NODES = ("/dev/dri/", "/dev/dxg")


def _receiver(environment: Mapping[str, str]) -> int:
    if environment.get("NEOReadDebugKeys", "0") not in ("", "0"):
        for prefix in _PREFIXES:
            with suppress(KeyError, ValueError):
                return max(int(environment[prefix + RECEIVER]), 0)
    return 0


def is_remote_simulation(environment: Mapping[str, str]) -> bool:
    return _receiver(environment) not in (_CAPTURE, *_ON_HARDWARE)


def is_capturing() -> bool:
    """The driver in this process may have read its settings from a file, so see what it opened."""
    files = []
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            files.append(os.readlink(descriptor))
    has_gpu = any(file.startswith(_GPU_NODES) for file in files)
    has_capture = any(file.endswith(".aub") for file in files)
    return _receiver(os.environ) == _CAPTURE or (has_capture and not has_gpu)
