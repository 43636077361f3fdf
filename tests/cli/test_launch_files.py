"""Launches: their values, their TOML files, and the form that saves one."""

import numpy as np
import pytest

from backend.base.errors import Error
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.run.form import fields_of, read_form
from gbetui.run.launch_files.reading import saved_launch
from gbetui.run.saving import save_launch
from gbetui.run.spec import LaunchSpec
from tests.inputs import LEGAL_ASSEMBLY, SCALE, saved

KERNELS = """
kernel void add(global float *x, float a, global float4 *v, local int *tile) {
    x[get_global_id(0)] += a;
}
kernel void other(global int *o) { o[get_global_id(0)] = 1; }
"""
EDITED = """\
# my launches
version = 1

[kernels.other]
global = 8  # keep this small

[kernels.add]
global = [4]  # one row

[kernels.add.arguments]
# the input
x = [
    1, 2,
    3, 4,
]
a = 1e1  # gain
"""


@pytest.fixture
def add(gbetui, tmp_path):
    saved(tmp_path, "k.cl", KERNELS)
    return open_file("k.cl", Settings()).unit("add")


def run_add(gbetui, *words):
    return gbetui("run", "k.cl", "--kernel", "add", *words)


def before(gbetui, value):
    return run_add(gbetui, "--json", "--arg", f"x={value}").json["buffers"]["x"]["before"]


def test_a_seed_chooses_the_random_numbers(gbetui, add):
    first, again, second = (before(gbetui, f"uniform:64:-2:2:{seed}") for seed in (1, 1, 2))
    assert first == again != second
    assert len(set(first)) == 64 and min(first) >= -2 and max(first) < 2


def test_a_raw_file_is_read_as_the_parameters_type(gbetui, add, tmp_path):
    for name in ("x.bin", "data"):
        np.float32([1.5, 2.5]).tofile(tmp_path / name)
    assert before(gbetui, "x.bin") == before(gbetui, "raw:data") == [1.5, 2.5]
    (tmp_path / "data").write_bytes(bytes(7))
    assert "7 bytes, which is no whole number of float32" in run_add(gbetui, "--arg=x=raw:data").err


def test_the_file_beside_the_kernel_is_picked_up(gbetui, add, tmp_path):
    saved(tmp_path, "k.launch.toml", EDITED)
    assert run_add(gbetui, "--json").json["buffers"]["x"]["after"] == [11, 12, 13, 14]
    assert "launch: k.launch.toml" in run_add(gbetui).out
    assert run_add(gbetui, "--json", "--arg=a=1").json["buffers"]["x"]["after"] == [2, 3, 4, 5]
    assert run_add(gbetui, "--json", "--launch", "none").json["launch"]["file"] is None
    assert "would overwrite the input" in run_add(gbetui, "--out", "k.launch.toml").err


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("a = 1e1", "a = [1, 2]", 16, "argument a (float): it takes 1 of float32"),
        ("a = 1e1", "a = true", 16, "a must be a number"),
        ("a = 1e1", "b = 1", 16, "add has no parameter 'b'"),
        ("a = 1e1", "a = zeros:4", 16, "text needs quotes"),
        ("a = 1e1", "v = [1, 2, 3, 4, 5]", 16, "an element takes 4 numbers, and 5 are given"),
        ("a = 1e1", 'tile = "local:70000"', 16, "70000 bytes of local memory"),
        ("a = 1e1", 'v = "gone.npy"', 16, "cannot read gone.npy"),
        ("3, 4,", "3, 4e99,", 12, "does not fit in float32"),
        ("# one row", "\nlocal = 3", 9, "not a multiple of the local size 3"),
        ("# one row", "\noffset = [1, 1]", 9, "the same number of dimensions"),
        ("global = [4]", "global = [0]", 8, "whole numbers from 1 up"),
        ("global = 8", "globl = 8", 5, "unknown key 'globl'"),
        ("version = 1", "version = 2", 2, "its version is 2"),
    ],
)
def test_a_mistake_is_reported_by_line(gbetui, add, tmp_path, old, new, line, message):
    saved(tmp_path, "k.launch.toml", EDITED.replace(old, new))
    ended = run_add(gbetui)
    assert (ended.status, ended.out) == (2, "")
    assert ended.err.startswith(f"k.launch.toml:{line}:") and message in ended.err


def test_saving_changes_only_what_changed(add, tmp_path):
    path = tmp_path / "k.launch.toml"
    path.write_bytes(EDITED.replace("\n", "\r\n").encode())
    save_launch(add, LaunchSpec((2,), arguments={"x": "1,2,3,4", "a": "2.5"}))
    wanted = EDITED.replace("[4]", "[2]").replace("1e1", "2.5").replace("\n", "\r\n")
    assert path.read_bytes() == wanted.encode()


@pytest.mark.parametrize(
    "text",
    [
        None,
        "version = 1\nglobal = 16\n[arguments]\no = 'ones:16'",
        "version = 1\nkernels = { other = { global = 8 } }\n",
        "version = 1\nkernels.add.global = 8\nkernels.other.global = 8\n",
        "version = 1\n[kernels.add.arguments]\na = 1\n[kernels.other]\n[kernels.add]\noffset = 1\n",
        "version = 1\n[kernels.add]\narguments = { a = 1, v = 'null' }\n",
    ],
)
def test_what_is_saved_reads_back(gbetui, tmp_path, text):
    (tmp_path / "in").mkdir()
    np.save(tmp_path / "x.npy", np.zeros(8, np.float32))
    if text:
        saved(tmp_path, "in/k.launch.toml", text)
    saved(tmp_path, "in/k.cl", KERNELS)
    add, other = open_file("in/k.cl", Settings()).select(None)
    others = saved_launch(other, None).spec
    arguments = {"x": "x.npy", "a": "-0", "tile": "local:8"}
    save_launch(add, LaunchSpec((8,), (4,), arguments=arguments, step_limit=99))
    arguments["x"] = "in/../x.npy"
    assert saved_launch(add, None).spec == LaunchSpec((8,), (4,), None, arguments, step_limit=99)
    assert saved_launch(other, None).spec == others


@pytest.mark.parametrize("text", [EDITED + "a = = 1", EDITED.replace("global = 8", "globl = 8")])
def test_a_file_with_a_mistake_is_not_overwritten(add, tmp_path, text):
    path = tmp_path / "k.launch.toml"
    path.write_text(text)
    with pytest.raises(Error) as raised:
        save_launch(add, LaunchSpec((2,)))
    assert raised.value.line and path.read_text() == text


def test_a_file_that_changed_while_the_launch_was_checked_is_not_overwritten(add, tmp_path):
    path = saved(tmp_path, "k.launch.toml", EDITED)
    with pytest.raises(Error, match="just changed"):
        save_launch(add, LaunchSpec((2,)), expected=b"")
    assert path.read_text() == EDITED


def test_a_form_shows_what_is_given_and_names_every_mistake(add, tmp_path):
    saved(tmp_path, "k.launch.toml", EDITED)
    fields = {field.label: field for field in fields_of(add, LaunchSpec())}
    assert (fields["x"].text, fields["v"].text, fields["local size"].guess) == ("1,2,3,4", "", "4")
    texts = {field.key: field.text for field in fields.values()}
    wrong = {("local",): "3", ("offset",): "x", ("arguments", "a"): "1,2"}
    assert read_form(add, texts)[1] == {}
    assert read_form(add, texts | wrong)[1].keys() == wrong.keys()


def test_bare_code_saves_its_registers(gbetui, tmp_path):
    unit = open_file(str(saved(tmp_path, "k.asm", LEGAL_ASSEMBLY)), Settings()).unit(None)
    request, problems = read_form(unit, {("registers",): "r4:d=range:8 r5:d=fill:8:2"})
    save_launch(unit, request)
    assert not problems
    assert gbetui("run", "k.asm", "--json").json["buffers"]["r2"]["after"] == [*range(2, 10)]


def test_a_launch_file_gives_what_the_options_leave_out(gbetui, tmp_path):
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data/x.npy", np.float32([1, 2]))
    text = 'version = 1\nglobal = 2\n[arguments]\na = 100\nx = "x.npy"\ny = [5, 7]\n'
    words = (
        "run",
        saved(tmp_path, "k.cl", SCALE),
        "--launch",
        saved(tmp_path, "data/l.toml", text),
    )
    assert gbetui(*words, "--arg", "a=3", "--json").buffers["y"].tolist() == [11, 16]
    for input in ("data/l.toml", "data/x.npy"):
        assert "would overwrite the input" in gbetui(*words, "--out", input).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("global = 4", "version = 1"),
        ("version = 2", "its version is 2"),
        ("version = 1\nglobl = 4", "unknown key 'globl'"),
        ("version = 1\nglobal = 4 4", "l.toml:2:12: "),
    ],
)
def test_a_bad_launch_file(gbetui, tmp_path, text, message):
    launch = saved(tmp_path, "l.toml", text)
    ended = gbetui("run", saved(tmp_path, "k.cl", SCALE), "--launch", launch)
    assert ended.status == 2
    assert message in ended.err


SHARED = """\
version = 1
global = 32
local = 8
[arguments]
a = 100
o = "ones:32"
[kernels.add.arguments]
x = "ones:32"
"""


def test_a_kernel_gets_the_keys_at_the_top_under_its_own(gbetui, add, tmp_path):
    saved(tmp_path, "k.launch.toml", SHARED)
    ended = run_add(gbetui, "--json")
    assert (ended.json["launch"]["global"], ended.json["launch"]["local"]) == ([32], [8])
    assert ended.buffers["x"].tolist() == [101] * 32
    other = gbetui("run", "k.cl", "--kernel", "other", "--json")
    assert other.json["launch"]["arguments"] == {"o": "ones:32"}


@pytest.mark.parametrize(
    ("own", "sizes"),
    [
        ("global = 16", {"global": (16,), "local": (8,)}),
        ("global = 4", {"global": (4,)}),
        ("global = [8, 8]", {"global": (8, 8)}),
        ('local = "inferred"', {"global": (32,)}),
    ],
)
def test_a_size_at_the_top_stays_with_its_range(add, tmp_path, own, sizes):
    saved(tmp_path, "k.launch.toml", f"{SHARED}[kernels.add]\n{own}\n")
    assert saved_launch(add, None).spec.sizes == sizes


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("kernels.add", "kernels.ad", 7, "no kernel is named 'ad'; k.cl has add, other"),
        ("a = 100", "b = 100", 5, "add has no parameter 'b'"),
        ("a = 100", "a = [1, 2]", 5, "it takes 1 of float32"),
        ('x = "ones:32"', 'y = "inferred"', 8, "add has no parameter 'y'"),
    ],
)
def test_what_matches_nothing_is_refused(gbetui, add, tmp_path, old, new, line, message):
    saved(tmp_path, "k.launch.toml", SHARED.replace(old, new))
    ended = run_add(gbetui)
    assert ended.err.startswith(f"k.launch.toml:{line}:") and message in ended.err


def test_a_listing_shares_the_file_with_the_other_kernels_of_its_source(gbetui, add, tmp_path):
    saved(tmp_path, "k.asm", gbetui("dump", "k.cl", "--kernel", "other", "--stage", "asm").out)
    saved(tmp_path, "k.launch.toml", SHARED)
    assert gbetui("run", "k.asm", "--json").json["launch"]["global"] == [32]
    saved(tmp_path, "k.launch.toml", SHARED + "[kernels.othre]\nglobal = 8")
    assert "no kernel is named 'othre'" in gbetui("run", "k.asm").err


def test_saving_keeps_to_the_merge(add, tmp_path):
    path = saved(tmp_path, "k.launch.toml", SHARED)
    whole = saved_launch(add, None).spec
    save_launch(add, whole)
    assert path.read_text() == SHARED
    cleared = whole.without([("local",), ("arguments", "a")])
    save_launch(add, cleared)
    assert saved_launch(add, None).spec == cleared
    save_launch(add, whole)
    assert saved_launch(add, None).spec == whole
