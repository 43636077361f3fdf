"""Launch files that say how to build, and values that say what memory a buffer has."""

import numpy as np
import pytest

from tests.capture.launching import SHIFT
from tests.inputs import saved

MACROS = '#include "m.h"\nkernel void k(global int *o) { *o = N + M; }'
SETTINGS = 'version = 1\noptions = "-DN=1 -I inc -Werror"\ntarget = "xe-lp"\nsimd = 8\nglobal = 1\n'


@pytest.fixture
def project(tmp_path):
    (tmp_path / "p/inc").mkdir(parents=True)
    saved(tmp_path, "p/inc/m.h", "#define M 20")
    saved(tmp_path, "p/k.cl", MACROS)
    saved(tmp_path, "p/k.launch.toml", "\ufeff" + SETTINGS.replace("\n", "\r\n"))


def test_a_launch_file_gives_the_build_and_options_override_it(gbetui, project):
    ended = gbetui("run", "p/k.cl", "--json")
    assert (ended.buffers["o"][0], ended.json["simd"]) == (21, 8)
    ended = gbetui("run", "p/k.cl", "--json", "-DN=2", "--simd", "16")
    assert (ended.buffers["o"][0], ended.json["simd"]) == (22, 16)
    assert "'m.h' file not found" in gbetui("run", "p/k.cl", "--launch", "none").err


def test_a_listing_shares_the_file_but_not_its_build(gbetui, project, tmp_path):
    own = gbetui("dump", "p/k.cl", "--stage", "asm").out
    other = gbetui("dump", "p/k.cl", "--stage", "asm", "--target", "gen9").out
    assert "xe-lp" in own
    assert "xe-lp" not in other
    saved(tmp_path, "p/k.asm", other)
    assert gbetui("run", "p/k.asm", "--json").buffers["o"].tolist() == [21]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('options = ["-DN=1"]', "options must be text"),
        ("options = '-DN=\"1'", "is not closed"),
        ("simd = 12", "simd must be 8, 16 or 32"),
        ('compiler = "gcc"', "compiler must be gbetui or ocloc"),
        ('ignore = ["races"]', "no check called 'races'"),
        ("linked = [1]", "linked must be a list of files"),
        ('kernels.shift.target = "xe2"', "it goes at the top of the file"),
    ],
)
def test_a_mistake_has_its_line(gbetui, tmp_path, line, message):
    saved(tmp_path, "k.cl", SHIFT)
    saved(tmp_path, "k.launch.toml", f"version = 1\n{line}\n")
    ended = gbetui("run", "k.cl", "--kernel", "shift")
    assert ended.status == 2
    assert ended.err.startswith("k.launch.toml:2:")
    assert message in ended.err


def test_a_file_of_the_first_release_means_what_it_did(gbetui, tmp_path):
    saved(
        tmp_path,
        "k.cl",
        SHIFT.replace("by", "target").replace("*in", "*same").replace("in[", "same["),
    )
    np.save(tmp_path / "same.npy", np.arange(8, dtype=np.int32))
    text = "version = 1\nstep_limit = 999\n[kernels.shift]\nglobal = [4]\nlocal = 2\n"
    text += '[kernels.shift.arguments]\ntarget = 2\nsame = "same.npy"\nout = "zeros:4"\n'
    saved(tmp_path, "k.launch.toml", text)
    assert gbetui("run", "k.cl", "--kernel", "shift", "--json").buffers["out"].tolist() == [
        3,
        4,
        5,
        6,
    ]


@pytest.fixture
def shift(gbetui, tmp_path):
    saved(tmp_path, "k.cl", SHIFT)

    def run(*arguments):
        words = [word for each in arguments for word in ("--arg", each)]
        return gbetui(
            "run", "k.cl", "--kernel", "shift", "--global", 4, "--check", "--json", *words
        )

    return run


def test_one_buffer_as_two_arguments(shift):
    assert shift("in=same:out", "out=range:4", "by=0").buffers["in"].tolist() == [1, 2, 3, 4]
    guessed = shift("in=same:out", "by=1000")
    assert guessed.buffers["in"].tolist() == guessed.buffers["out"].tolist()
    assert not guessed.json["findings"]
    racing = shift("in=same:out", "out=range:5", "by=1")
    assert [each["rule"] for each in racing.json["findings"]] == ["data-race"]


def test_overlapping_buffers(shift):
    buffers = shift("in=range:6", "out=at:in:16:from:4:9,8,7,6,5", "by=0").buffers
    assert buffers["in"].tolist() == [0, 1, 2, 3, 1, 2]
    assert buffers["out"].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in=same:by", "no other buffer or image named 'by'"),
        ("in=same:in", "no other buffer or image named 'in'"),
        ("in=same:out out=same:in", "itself shares the memory"),
        ("by=ro:3", "only a buffer or an image takes ro:"),
        ("in=ro:wo:zeros:4", "both ro and wo"),
        ("in=at:out:-4:zeros:4", "write same:NAME, at:NAME:BYTES:VALUE"),
        ("in=at:out:99999999999:zeros:4", "under 4 GiB"),
        ("in=at:out:0:zeros:4 out=null", "a null pointer has no memory"),
        ("in=from:20:zeros:4", "past the end of its 16 bytes"),
    ],
)
def test_a_wrong_way_to_share(shift, arguments, message):
    ended = shift(*arguments.split())
    assert ended.status == 2
    assert message in ended.err
