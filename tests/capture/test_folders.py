"""What a capture's folder holds, and the commands that open it."""

import click
import numpy as np
import pytest

from backend.base.errors import Error
from gbetui.cli.captures import capture_options, capture_summary
from gbetui.run.capture import pausing
from gbetui.run.capture.record import read_record
from tests.capture.launching import SHIFT, Host, built, three_launches

ALL = ["0001-shift", "0002-shift", "0003-clear"]


def options_from(*words):
    command = click.command()(capture_options(lambda capture: capture))
    return command.main([*map(str, words)], standalone_mode=False)


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({}, ALL),
        ({"only": ["cl*"]}, ALL[2:]),
        ({"only": ["1", "3-"]}, ALL[::2]),
        ({"needs_findings": True}, ALL[1:2]),
        ({"needs_findings": True, "only": ["clear"]}, []),
    ],
)
def test_filters(tmp_path, filters, names):
    assert three_launches(tmp_path / "c", **filters).names == names


def test_a_launch_with_findings_is_saved_as_it_was_before(gbetui, tmp_path):
    three_launches(tmp_path / "c", needs_findings=True)
    ended = gbetui("run", "c", "--json")
    assert ended.status == 1
    assert ended.json["buffers"]["out"]["before"] == [*range(1, 17)]


def test_equal_data_is_stored_once_and_the_limit_holds(tmp_path):
    host = Host(tmp_path / "c", limit=1_000_000)
    document = built(SHIFT)
    numbers = np.arange(100_000, dtype=np.int32)
    for launch in range(13):
        numbers[0] = max(launch - 9, 0)
        out = np.zeros(8, np.int32)
        host.launch(document, "shift", 8, out, numbers, 0)
    assert len(host.names) == 11
    files = {p.stat().st_ino: p.stat().st_size for p in host.folder.rglob("*") if p.is_file()}
    assert 800_000 < sum(files.values()) <= 1_000_000
    (told,) = host.told
    assert "stops at launch 12" in told
    assert out[0] == 4  # the program went on


@pytest.mark.parametrize("knows_of_it", [True, False])
def test_an_earlier_capture_is_kept(tmp_path, knows_of_it):
    folder = three_launches(tmp_path / "c").folder
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    options = options_from("--capture", folder, "--capture-only", "2-3,typo")
    host = three_launches(folder, only=options.only, run=options.run if knows_of_it else 1)
    assert host.names == [*ALL, "run2-0002-shift", "run2-0003-clear"]
    assert all(path.read_bytes() == data for path, data in before.items())
    unmatched, count = capture_summary(options, {"shift", "clear"}, 3)
    assert unmatched == "no launch matched 'typo'"
    assert count.startswith("captured 2 launches")


def test_a_folder_that_goes_away_does_not_stop_the_program(tmp_path):
    host = Host(tmp_path / "c")
    host.folder.rmdir()
    out = np.ones(8, np.int32)
    host.launch(built(SHIFT), "clear", 8, out)
    assert "cannot write in" in host.told[0]
    assert not out.any()


def test_pauses(tmp_path, monkeypatch):
    def show(folder):
        record = read_record(str(folder))
        seen.append((record.number, len(record.findings)))
        return goes_on

    monkeypatch.setattr(pausing, "show_paused", show)
    seen = []
    goes_on = True
    three_launches(tmp_path / "a", breaks=["clear"], breaks_on_finding=True)
    assert seen == [(2, 1), (3, 0)]
    seen = []
    goes_on = False
    three_launches(tmp_path / "b", breaks=["*"], breaks_on_finding=True)
    assert seen == [(1, 0)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--capture-findings", "needs --capture DIR"),
        ("--capture c --capture-limit lots", "is no size"),
        ("--capture c --capture-only 0", "counted from 1"),
        ("--capture c --capture-only 9-3", "counted from 1"),
        ("--capture file", "it is a file"),
        ("--capture c --break shift", "needs a terminal"),
    ],
)
def test_bad_options(tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pausing, "TERMINAL", "no terminal")
    (tmp_path / "file").touch()
    with pytest.raises((Error, click.UsageError), match=message):
        options_from(*words.split())
    assert not (tmp_path / "c").exists()


def test_the_commands_open_a_launch_and_list_a_capture(gbetui, tmp_path):
    three_launches(tmp_path / "c")
    first, second, third = gbetui("c").out.splitlines()
    assert first.split() == ["c/0001-shift", "16", "in", "groups", "of", "16"]
    assert "out-of-bounds: read" in second
    assert third.startswith("c/0003-clear")
    for command in ("check", "dump", "bisect", "run", "profile"):
        assert gbetui(command, "c/0001-shift").status == 0
    assert "c/0002-shift/program.cl:3: out-of-bounds" in gbetui("run", "c/0002-shift").out
    assert gbetui("run", "c/0002-shift", "--arg", "by=0", "--target", "xe2").status == 0
    assert gbetui("run", "c", "--kernel", "clear").out.startswith("clear,")
    assert "holds 3 launches; name one" in gbetui("run", "c").err


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("capture.toml", b"version = 1", b"version = 2", "its version is 2, and gbetui reads 1"),
        ("capture.toml", b'kernel = "shift"', b"kernel = 3", "kernel is missing"),
        ("capture.toml", b"number", b"[", "bad capture"),
        ("data/1-in.npy", b"(16,)", b"(99,)", "is not a whole .npy"),
        ("program.launch.toml", b"gen9", b"gen99", "program.launch.toml:2: error"),
        ("program.launch.toml", None, None, "program.launch.toml is missing"),
    ],
)
def test_a_damaged_capture(gbetui, tmp_path, file, old, new, message):
    path = three_launches(tmp_path / "c").folder / ALL[0] / file
    data = path.read_bytes()
    path.unlink()
    if old:
        path.write_bytes(data.replace(old, new))
    ended = gbetui("run", "c/0001-shift")
    assert ended.status == 2
    assert message in ended.err
    assert len(gbetui("c").out.splitlines()) == 3
