"""`gbetui run`: its arguments, findings and endings."""

import errno
import os
import tempfile
import tracemalloc

import numpy as np
import pytest

from backend.abi import copies
from gbetui.run import search
from tests.inputs import COUNT, ENDLESS, ILLEGAL_ASSEMBLY, LEGAL_ASSEMBLY, SCALE, saved


def test_given_arguments_give_their_result(gbetui, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([1, 2, 3, 4]))
    words = "--arg a=0.5 --arg x=x.npy --arg y=range:4:10 --out out.npz"
    ended = gbetui("run", saved(tmp_path, "k.cl", SCALE), *words.split())
    assert ended.status == 0
    assert "simulated" in ended.out
    assert "after [0] 11 12.5 14 15.5" in " ".join(ended.out.split())
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [11, 12.5, 14, 15.5]


@pytest.mark.parametrize("form", [[], ["--json"], ["--check"]])
def test_buffers_kept_on_disk_give_the_same_report(gbetui, tmp_path, monkeypatch, form):
    x = np.float32(np.arange(96).clip(40) - 41).reshape(8, 12)  # y changes from element 41 on
    np.save(tmp_path / "x.npy", np.asfortranarray(x.astype(">f4")))
    words = ["run", saved(tmp_path, "k.cl", SCALE), "--global", "96", "--out", "out.npz", *form]
    words += ["--arg", "a=2", "--arg", "x=x.npy", "--arg", "y=range:96"]
    in_memory = gbetui(*words)
    monkeypatch.setattr(search, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(copies, "PIECE_BYTES", 28)
    assert gbetui(*words)[:2] == in_memory[:2]
    assert form or "55 changed\n  before [40]" in in_memory.out
    assert np.array_equal(np.load(tmp_path / "out.npz")["y"], 2 * (x.ravel() + 1) + np.arange(96))


def test_memory_holds_large_buffers_once(gbetui, tmp_path):
    count, path = 12 << 20, saved(tmp_path, "k.cl", SCALE)
    gbetui("run", path)  # loads the simulator
    words = f"--global 64 --arg x=range:{count} --arg y=random:{count} --out {os.devnull}"
    tracemalloc.start()
    try:
        assert gbetui("run", path, *words.split()).status == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * 4 * count + (40 << 20)


def test_a_full_disk_is_named(gbetui, tmp_path, monkeypatch):
    def full(**options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(search, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(copies, "TemporaryFile", full)
    ended = gbetui("run", saved(tmp_path, "k.cl", SCALE))
    assert ended.status == 2
    assert f"buffers in {tempfile.gettempdir()}: No space left on device" in ended.err


def test_a_given_buffer_that_is_too_short_is_a_finding(gbetui, tmp_path):
    saved(tmp_path, "k.cl", COUNT)
    ended = gbetui("run", "k.cl", "--global", "16", "--arg", "out=zeros:10")
    assert ended.status == 1
    assert "k.cl:3: out-of-bounds: " in ended.out


RACY = """kernel void k(global int *p, global int *sum) {
    int i = get_global_id(0);
    sum[0] += p[4 * i];
}"""


@pytest.mark.parametrize(
    ("words", "rules"),
    [
        ("", []),
        ("--check", ["data-race"]),
        ("--check --ignore data-race", []),
        ("--check --ignore data-race --arg p=ones:8 --global 8", ["out-of-bounds"]),
        ("--ignore out-of-bounds --arg p=ones:8 --global 8", []),
    ],
)
def test_checks_are_chosen_and_see_the_corrected_launch(gbetui, tmp_path, words, rules):
    ended = gbetui("run", saved(tmp_path, "k.cl", RACY), "--json", *words.split())
    assert sorted({each["rule"] for each in ended.json["findings"]}) == rules
    assert ended.status == bool(rules)


def test_an_endless_loop_ends_at_the_step_limit(gbetui, tmp_path):
    ended = gbetui("run", saved(tmp_path, "k.cl", ENDLESS), "--step-limit", "5000")
    assert ended.status == 1
    assert "step limit" in ended.out


def test_bare_code_runs_on_registers(gbetui, tmp_path):
    words = "--reg r4:d=range:8 --reg r5:d=fill:8:-3 --json"
    ended = gbetui("run", saved(tmp_path, "k.asm", LEGAL_ASSEMBLY), *words.split())
    assert ended.buffers["r2"].tolist() == [*range(-3, 5)]


def test_code_that_breaks_a_rule_is_labelled_undefined(gbetui, tmp_path):
    ended = gbetui("run", saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY))
    assert ended.status == 1
    assert "the result is undefined" in ended.out


def test_an_array_file_of_another_type_is_refused(gbetui, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(4.0))
    ended = gbetui("run", saved(tmp_path, "k.cl", SCALE), "--arg", "x=x.npy")
    assert "x.npy holds float64, not float32" in ended.err
