"""The outside programs that tests use as witnesses."""

import os
import shutil

import pytest

DEBIAN_PACKAGES = {
    "iga64": "libigc-tools",
    "ocloc": "intel-opencl-icd",
    "oclgrind": "oclgrind",
    "git": "git",
    "chromium": "chromium",
    "clang-15": "clang-15",
}


def missing(what, package):
    """Skip for a user. In CI every witness is installed, so its absence is a failure."""
    reason = f"needs {what} (Debian package {package})"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require_tool(name):
    return shutil.which(name) or missing(name, DEBIAN_PACKAGES[name])
