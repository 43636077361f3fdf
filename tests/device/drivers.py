"""Which drivers the child process sees. No test reaches a real GPU, even where there is one."""

import shlex
import sys
from pathlib import Path

from tests.tools import missing, needs_newer_tools, require_newer_tool

VENDORS = Path("/etc/OpenCL/vendors")
_PACKAGES = {"intel": "intel-opencl-icd", "pocl": "pocl-opencl-icd"}
# Without a size the driver refuses every work-group. In a card's own memory, the code would get
# there by a copy that never runs.
_PRODUCT_SETTINGS = {
    "dg2": {"HardwareInfoOverride": "2x4x16", "EnableLocalMemory": "0"},
    "mtl": {"HardwareInfoOverride": "2x4x16"},
    "lnl": {"HardwareInfoOverride": "2x4x8"},
}
_NEWER_DRIVER = "root/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so"


def install_only(monkeypatch, folder, *names, product="skl"):
    """Intel's driver is put in capture mode, and writes its file into `folder`."""
    vendors = folder / "vendors"
    vendors.mkdir(exist_ok=True)
    for name in names:
        found = sorted(VENDORS.glob(f"{name}*.icd")) or missing(name, _PACKAGES[name])
        (vendors / f"{name}.icd").write_bytes(found[-1].read_bytes())
    monkeypatch.chdir(folder)
    monkeypatch.setenv("OCL_ICD_VENDORS", str(vendors))
    if "intel" in names:
        monkeypatch.setenv("NEOReadDebugKeys", "1")
        monkeypatch.setenv("SetCommandStreamReceiver", "1")  # to a file
        monkeypatch.setenv("ForceLinearImages", "1")  # a tiled one is filled by a kernel
        monkeypatch.setenv("ProductFamilyOverride", product)
        for name, value in _PRODUCT_SETTINGS.get(product, {}).items():
            monkeypatch.setenv(name, value)


def pose_as(monkeypatch, folder, target):
    """Intel's driver stands in for a GPU of that target. The newer one writes no capture."""
    install_only(monkeypatch, folder, "intel", product=target.ocloc_device)
    if not needs_newer_tools(target):
        return
    launcher = require_newer_tool("with-libraries")
    (folder / "vendors/intel.icd").write_text(str(Path(launcher).parents[1] / _NEWER_DRIVER))
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.join([launcher, sys.executable])} "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))  # which the driver's process is run by
    monkeypatch.setenv("UseAubStream", "0")  # Debian builds it without that library


# Two devices disagree about this kernel on purpose: only PoCL knows its own macro.
PLANTED = """\
#ifdef POCL_DEVICE_ADDRESS_BITS
#define IS_POCL 1
#else
#define IS_POCL 0
#endif
kernel void planted(global int *same, global float *near, global int *wrong)
{
    int i = get_global_id(0);
    same[i] = 3 * i;
    near[i] = as_float(as_int(1.5f) + 2 * IS_POCL);
    wrong[i] = 100 + i + IS_POCL * (i == 21 || i == 40);
}
"""

# These end at once in the simulator. On PoCL, one never ends and the other takes its process down.
HANGS = PLANTED.replace(
    "same[i] = 3 * i;", "do ((global volatile int *)same)[i]++; while (IS_POCL);"
)
CRASHES = PLANTED.replace("same[i] = 3 * i;", "same[i + IS_POCL * (1L << 60)] = 1;")
