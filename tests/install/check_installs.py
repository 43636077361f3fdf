"""gbetui as users install it. That needs a package index, so only `make test-install` runs this."""

import json
import os
import pty
import shutil
import subprocess
import sys
import venv
from functools import partial

import pytest

from backend.sim.cache import cache_path
from tests.host.running import PRELUDE
from tests.inputs import ROOT
from tests.tools import require_tool

KERNEL = "kernel void mine(global float *x) { *x = pow(*x, 3.0f); }"
HOST = f"""
x = buffer(np.float32([2]))
kernel({KERNEL!r})(queue, (1,), None, x)
print(read(x, np.float32))
"""
LIST_SAMPLES = (
    "from gbetui.document.samples import samples; print(*(each.path.name for each in samples()))"
)
LIST_COURSE = (
    "import os; from gbetui.model.lessons.catalogue import COURSE; "
    "print(*sorted(os.listdir(COURSE)))"
)


def from_wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "-w", "-o", folder, ROOT], check=True)
    return str(next(folder.glob("*.whl")))


def from_git(_):
    require_tool("git")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("package", [from_wheel, from_git])
def test_it_works_outside_the_checkout_with_no_system_compiler(package, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env" / "bin"
    subprocess.run(
        [programs / "pip", "install", "-q", "--no-compile", package(tmp_path)], check=True
    )
    (tmp_path / "k.cl").write_text(KERNEL)
    place = {"cwd": tmp_path, "env": {**os.environ, "PATH": str(programs), "TERM": "xterm"}}
    output_of = partial(subprocess.check_output, text=True, **place)

    samples = sorted(path.name for path in ROOT.glob("sample_kernels/*.cl"))
    assert output_of(["python", "-c", LIST_SAMPLES]).split() == samples

    lessons = sorted(path.name for path in ROOT.glob("gbetui/model/lessons/course/*"))
    assert output_of(["python", "-c", LIST_COURSE]).split() == lessons
    assert "k.html" in output_of(["gbetui", "export", "k.cl", "-o", "k.html"])

    run = json.loads(output_of(["gbetui", "run", "k.cl", "--global=1", "--arg=x=[2]", "--json"]))
    assert run["buffers"]["x"]["after"] == [8]

    # A cache of its own, so that the relay is built here.
    cache = tmp_path / "cache"
    shutil.copytree(cache_path().parent, cache / "gbetui", ignore=shutil.ignore_patterns("relay*"))
    place["env"]["XDG_CACHE_HOME"] = str(cache)
    assert output_of(["gbetui", "exec", "--", "python", "-c", PRELUDE + HOST]) == "[8.0]\n"

    ours, theirs = pty.openpty()
    with subprocess.Popen(
        ["gbetui", "k.cl"], stdin=theirs, stdout=theirs, stderr=theirs, **place
    ) as app:
        os.close(theirs)
        screen = b""
        while b"SIMD16" not in screen:
            screen += os.read(ours, 1 << 16)
        os.write(ours, b"q")
        with pytest.raises(OSError):  # the end of the terminal's output
            while os.read(ours, 1 << 16):
                pass
    assert app.returncode == 0
