"""Bad input gets its cause, its place and status 2. Odd but good input changes nothing."""

import codecs
import io
import shutil
import tempfile
from types import SimpleNamespace

import pytest

from tests.inputs import LEGAL_ASSEMBLY, RECURSION, SCALE, SYNTAX_ERROR, TWO_KERNELS, saved

COMMANDS = [["dump"], ["check"], ["run"], ["build", "-o", "out"], []]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[0] if words else "app")
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("k.cl", None, "k.cl: error: cannot read the file: No such file"),
        ("k.cl", "", "k.cl: error: the file is empty"),
        ("k.cl", bytes(range(256)), "k.cl: error: this is a binary file"),
        ("k.cl", SYNTAX_ERROR, "k.cl:3:12: error: use of undeclared identifier 'missing'"),
        ("k.cl", "int helper(int x) { return x; }", "no kernel"),
        ("k.cl", RECURSION, "k.cl:1:"),
        ("k.asm", "mov (8) r2.0<1>:d r3.0<8;8,1>:zz\n", "k.asm:1:31: error: "),
        ("k.asm", "// nothing\n", "the file has no instruction"),
        ("k.zebin", b"\x7fELF\x02\x01\x01", "k.zebin: error: "),
        ("k.ll", "define void @f() {\n  nonsense\n}\n", "k.ll:2:"),
        ("k.bc", b"BC\xc0\xde" + bytes(9), "k.bc"),
        ("k.bc", "text", "not LLVM bitcode"),
        ("k.gbe", ".version 1\n.decl_function k\nLABEL $0\n  NONSENSE\n", "k.gbe:4"),
        ("k.png", bytes(range(255, 0, -1)), "it was read as raw Gen code"),
        ("k.spv", b"\x03\x02\x23\x07" + bytes(16), "SPIR-V 0.0 is not supported"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file(gbetui, tmp_path, command, name, content, message):
    if content is not None:
        saved(tmp_path, name, content)
    ended = gbetui(*command, name)
    assert (ended.status, ended.out) == (2, "")
    assert message in ended.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dump two.cl --kernel nope", "no kernel is named 'nope'; the file has scale, count"),
        ("run two.cl", "choose a kernel with --kernel"),
        ("dump k.cl --simd 4", "--simd"),
        ("dump k.cl --target gen99", "unknown target 'gen99'"),
        ("dump k.cl --target gen7.5", "cannot compile for gen7.5"),
        ("dump k.cl -cl-nonsense", "-cl-nonsense"),
        ("dump k.asm --stage llvm", "Gen assembly has no llvm stage"),
        ("dump k.asm -DX", "this file is Gen assembly"),
        ("dump .", "holds no captured launch"),
        ("dunp k.cl", "the commands are bisect, build, check, compare"),
        ("build k.cl -o missing/out", "folder does not exist"),
        ("run k.cl --arg z=1", "scale has no parameter 'z'; its parameters are: a, x, y"),
        ("run k.cl --arg a=one", "argument a (float): 'one' is not a number"),
        ("run k.cl --arg a=1,2", "argument a (float): it takes 1"),
        ("run k.cl --arg x=zeros:99999999999", "GiB"),
        ("run k.cl --arg x=missing.npy", "cannot read missing.npy"),
        ("run k.cl --global 0", "--global"),
        ("run k.cl --global 64 --local 7", "not a multiple of the local size 7"),
        ("run k.cl --on cpu", "is not one of"),
        ("run k.cl --device 0", "--device needs --on gpu"),
        ("run k.cl --ignore races", "no check called 'races'"),
        ("run k.cl --fault scalar", "unknown fault"),
        ("run k.asm --global 8", "bare code"),
        ("k.cl", "the app needs a terminal"),
    ],
)
def test_a_bad_command(gbetui, tmp_path, words, message):
    for name, text in (("k.cl", SCALE), ("two.cl", TWO_KERNELS), ("k.asm", LEGAL_ASSEMBLY)):
        saved(tmp_path, name, text)
    ended = gbetui(*words.split())
    assert (ended.status, ended.out) == (2, "")
    assert message in ended.err


def test_errors_come_as_json_too(gbetui, tmp_path):
    (error,) = gbetui("check", saved(tmp_path, "k.cl", SYNTAX_ERROR), "--json").json["errors"]
    assert (error["line"], error["column"]) == (3, 12)


@pytest.mark.parametrize(("name", "text"), [("k.cl", SCALE), ("k.asm", LEGAL_ASSEMBLY)])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("latin-1"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
    ],
    ids=["bom", "crlf", "latin-1", "utf-16", "utf-16-be"],
)
def test_however_a_file_was_saved_its_code_is_the_same(gbetui, tmp_path, name, text, save):
    text = "// déjà vu\n" + text
    (tmp_path / "mes données").mkdir()
    clean = gbetui("dump", saved(tmp_path, name, text), "--stage", "binary")
    odd = saved(tmp_path, f"mes données/à 'x' \"y\" {name}", save(text))
    assert clean.status == 0
    assert gbetui("dump", odd, "--stage", "binary") == clean


def test_control_characters_never_reach_the_terminal(gbetui, tmp_path):
    ended = gbetui("check", saved(tmp_path, "\x1b[2J.cl", "#error \x1b]0;title\x07\n"))
    assert "␛[2J.cl" in ended.err
    assert "\x1b" not in ended.err + ended.out


class FullDisk(io.FileIO):
    def __init__(self):
        super().__init__("/dev/full", "r+")

    def read(self, size=-1):
        return b""  # the device reads as endless zeros


def test_a_full_disk_is_not_blamed_on_the_source(gbetui, tmp_path, monkeypatch):
    streams = iter([tempfile.TemporaryFile, FullDisk, FullDisk])
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: next(streams)())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    ended = gbetui("check", saved(tmp_path, "k.cl", SCALE))
    assert ended.status == 2
    assert "temporary files: No space left on device" in ended.err


@pytest.mark.parametrize(
    "words",
    [
        ["dump", "--stage", "source"],
        ["dump", "--stage", "llvm"],
        ["dump", "--stage", "asm"],
        ["run", "--check"],
        ["run", "--json"],
        ["export", "-o", "k.html"],
    ],
    ids=" ".join,
)
def test_bytes_that_are_not_utf8_reach_every_output(gbetui, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    source = b'kernel void k(global int *o) { printf("\xe9\x81"); *o = 1; } // d\xe9j\xe0\x81'
    command, *options = words
    kernel = saved(tmp_path, "k.cl", source)
    ended = gbetui(command, kernel, *options, *["--global", "1"] * (command == "run"))
    assert ended.status == 0
    if command == "export":
        assert "déjà" in (tmp_path / "k.html").read_text("utf-8")
