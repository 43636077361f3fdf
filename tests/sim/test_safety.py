"""No code, however wild, reaches host memory outside its buffers or ends the process."""

import subprocess
import sys

from tests.inputs import ROOT


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)


def test_random_instructions_stay_inside():
    child = python("-m", "tests.sim.wild_code", "0", "400")
    assert child.returncode == 0, child.stderr[-2000:]
    seen = dict(map(str.split, child.stdout.splitlines()))
    for outcome in ("FINISHED", "REFUSED", "READ_ONLY", "wrote", "out-of-bounds"):
        assert int(seen[outcome]) >= 5, seen


def test_the_fence_catches_one_byte_too_many():
    probe = "import ctypes; from tests.sim.wild_code import fenced; data = fenced(5)[0]\n"
    probe += "ctypes.string_at(data.ctypes.data, {})"
    assert python("-c", probe.format(5)).returncode == 0
    assert python("-c", probe.format(6)).returncode < 0
