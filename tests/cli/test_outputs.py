"""What an output may replace, and standard output."""

import io
import os
import pty
import subprocess
import sys

import numpy as np
import pytest

from backend.base.errors import Error
from backend.base.files import write_atomically
from tests.inputs import COUNT, ROOT, saved

LAUNCH = """\
version = 1
[kernels.count.arguments]
out = "mine.npy"
[kernels.other.arguments]
x = "int:raw:theirs"
"""
WRITERS = [("build", "-o"), ("export", "-o"), ("run", "--out")]


@pytest.fixture
def project(tmp_path):
    saved(tmp_path, "values.inc", "#define ONE 1\n")
    saved(
        tmp_path, "k.cl", '#include "values.inc"\n' + COUNT + "kernel void other(global int *x) {}"
    )
    saved(tmp_path, "k.sim", "k.cl count 4 1 1 4 1 1 <size=16 fill=0>")
    saved(tmp_path, "k.launch.toml", LAUNCH)
    saved(tmp_path, "else.toml", "version = 1\n")
    saved(tmp_path, "theirs", bytes(16))
    saved(tmp_path, "locked.npz", "old").chmod(0o444)
    np.save(tmp_path / "mine.npy", np.zeros(4, np.int32))
    for name in ("k.sim", "k.cl", "k.launch.toml", "mine.npy"):
        os.link(tmp_path / name, tmp_path / f"hard-{name}.npz")
    for name in ("k.sim", "values.inc", "else.toml", "locked.npz"):
        (tmp_path / f"soft-{name}.npz").symlink_to(name)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("command", "option"), WRITERS)
def test_no_input_launch_file_or_read_only_file_is_replaced(gbetui, project, command, option):
    before = contents(project)
    for out in before:
        ended = gbetui(command, "k.sim", option, out)
        assert ended.status == 2 and "would overwrite" in ended.err, out
    assert "name of a launch file" in gbetui(command, "k.sim", option, "new.launch.toml").err
    assert contents(project) == before


def test_a_launch_file_with_a_mistake_still_guards_its_data(gbetui, project):
    saved(project, "k.launch.toml", LAUNCH + "oops")
    assert "would overwrite the input" in gbetui("build", "k.cl", "-o", "mine.npy").err


def test_the_writer_itself_spares_a_read_only_file_and_keeps_the_mode_of_another(project):
    with pytest.raises(Error, match="read-only"):
        write_atomically(project / "locked.npz", b"new")
    assert (project / "locked.npz").read_text() == "old"
    (project / "theirs").chmod(0o600)
    write_atomically(project / "theirs", b"new")
    assert (project / "theirs").stat().st_mode & 0o777 == 0o600


def command_in(folder, *words, stdout=subprocess.PIPE):
    return subprocess.run(
        [sys.executable, "-m", "gbetui", *words],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=stdout,
        stderr=subprocess.PIPE,
    )


def test_a_dash_is_standard_output(gbetui, tmp_path):
    saved(tmp_path, "k.cl", COUNT)
    for command in ("build", "export"):
        gbetui(command, "k.cl", "-o", "made")
        assert command_in(tmp_path, command, "k.cl", "-o", "-").stdout == contents(tmp_path)["made"]
        assert "--json needs standard output" in gbetui(command, "k.cl", "-o", "-", "--json").err
    ended = command_in(tmp_path, "run", "k.cl", "--global=2", "--arg=out=0,0", "--out", "-")
    assert np.load(io.BytesIO(ended.stdout))["out"].tolist() == [1, 4]
    assert b"2 changed" in ended.stderr
    assert sorted(contents(tmp_path)) == ["k.cl", "made"]


def test_binary_data_never_goes_to_a_terminal(tmp_path):
    saved(tmp_path, "k.cl", COUNT)
    ours, theirs = pty.openpty()
    ended = command_in(tmp_path, "build", "k.cl", "-o", "-", stdout=theirs)
    os.close(ours)
    os.close(theirs)
    assert ended.returncode == 2 and b"is a terminal" in ended.stderr
