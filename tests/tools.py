"""The outside programs that tests use as witnesses."""

import os
import shutil
from pathlib import Path

import pytest

from tools.fetch_witnesses import DEFAULT_FOLDER

DEBIAN_PACKAGES = {
    "iga64": "libigc-tools",
    "ocloc": "intel-opencl-icd",
    "oclgrind": "oclgrind",
    "clinfo": "clinfo",
    "clblast_test_xaxpy": "clblast-tests",
    "clblast_test_xdot": "clblast-tests",
    "clFFT-client": "clfft-client",
    "git": "git",
    "chromium": "chromium",
    "clang-15": "clang-15",
    "llvm-spirv-15": "llvm-spirv-15",
    "spirv-as": "spirv-tools",
}

# `iga64 -p`, by the target's `ocloc_device`.
_IGA_PLATFORMS = {
    "hsw": "7p5",
    "bdw": "8",
    "skl": "9",
    "bxt": "9",
    "icllp": "11",
    "tgllp": "12p1",
    "dg2": "12p71",
    "mtl": "12p71",
    "lnl": "2",
}
_AFTER_DEBIAN_12 = ("mtl", "lnl")


def missing(what, package):
    """Skip for a user. In CI every witness is installed, so its absence is a failure."""
    reason = f"needs {what} (Debian package {package})"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require_tool(name):
    return shutil.which(name) or missing(name, DEBIAN_PACKAGES[name])


def require_newer_tool(name):
    """Debian unstable's ocloc or iga64. CI does without them."""
    path = Path(os.environ.get("GBETUI_WITNESSES") or DEFAULT_FOLDER, "bin", name).absolute()
    if not path.exists():
        pytest.skip(f"needs a newer {name}: run `python tools/fetch_witnesses.py`")
    return str(path)


def needs_newer_tools(target):
    return target.ocloc_device in _AFTER_DEBIAN_12


def require_witness(name, target, newer=False):
    """The ocloc or iga64 that knows the target: Debian 12's if it does, unless `newer`."""
    return require_newer_tool(name) if newer or needs_newer_tools(target) else require_tool(name)


def iga_command(target, newer=False):
    return [require_witness("iga64", target, newer), f"-p={_IGA_PLATFORMS[target.ocloc_device]}"]
