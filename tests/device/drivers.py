"""Which drivers the child process sees. No test reaches a real GPU, even where there is one."""

from pathlib import Path

from tests.tools import missing

VENDORS = Path("/etc/OpenCL/vendors")
_PACKAGES = {"intel": "intel-opencl-icd", "pocl": "pocl-opencl-icd"}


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
        monkeypatch.setenv("ProductFamilyOverride", product)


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
