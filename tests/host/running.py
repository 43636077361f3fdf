"""Running programs under `gbetui exec`."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

from tests.inputs import ROOT

EXEC = (sys.executable, "-m", "gbetui", "exec")
PRELUDE = """
import os, sys, numpy as np, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
flags = cl.mem_flags
def kernel(source, options=""):
    return cl.Program(context, source).build(options).all_kernels()[0]
def buffer(array):
    return cl.Buffer(context, flags.COPY_HOST_PTR, hostbuf=array)
def read(buffer, dtype=np.int32):
    array = np.empty(buffer.size, np.uint8)
    cl.enqueue_copy(queue, array, buffer)
    return array.view(dtype).tolist()
"""


class Ran(NamedTuple):
    status: int
    out: str
    err: str
    report: dict | None

    @property
    def faults(self):
        return [(each["kernel"], each["rule"], each["line"]) for each in self.report["findings"]]


def environment_in(folder, **variables):
    """Whatever gbetui leaves in its temporary folder shows in `folder / "tmp"`."""
    (folder / "tmp").mkdir(exist_ok=True)
    own = {"PYTHONPATH": str(ROOT), "TMPDIR": str(folder / "tmp"), "PYOPENCL_NO_CACHE": "1"}
    return os.environ | own | {"OPENBLAS_NUM_THREADS": "1", "GBETUI_TRACEBACK": "1"} | variables


def run_under_exec(folder, command, *options, **variables):
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    ended = subprocess.run(
        [*EXEC, "--report", report, *options, "--", *command],
        cwd=folder,
        env=environment_in(folder, **variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert not os.listdir(folder / "tmp")
    fields = json.loads(report.read_text()) if report.exists() else None
    return Ran(ended.returncode, ended.stdout, ended.stderr, fields)


def run_python(folder, script, *options, **variables):
    """The script follows `PRELUDE`."""
    return run_under_exec(folder, [sys.executable, "-c", PRELUDE + script], *options, **variables)
