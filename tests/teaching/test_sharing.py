"""Exporting and copying from the app."""

import os
import pty
import re
import subprocess
import sys
from base64 import b64decode
from html import escape
from xml.etree import ElementTree

import pytest

from gbetui.document.settings import Settings
from tests.app.driving import SMALL, drives_app, opened
from tests.inputs import ROOT, SCALE, SYNTAX_ERROR, saved
from tests.teaching import awkward

_SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def export(user, kind, name=None):
    await user.press("space f x")
    await user.enter(kind)
    await user.press(*["ctrl+u"] * bool(name))
    await user.enter(name or "")


@pytest.mark.parametrize("no_color", ["", "1"], ids=["colour", "NO_COLOR"])
@drives_app
async def test_every_export_has_the_source_as_typed(tmp_path, monkeypatch, no_color):
    monkeypatch.setenv("NO_COLOR", "1") if no_color else monkeypatch.delenv("NO_COLOR", False)
    async with opened(saved(tmp_path, awkward.NAME, awkward.SOURCE)) as user:
        await user.press("z")
        seen = [line.rstrip() for line in user.lines[:-1]]
        assert awkward.SHOWN in seen[4]
        for kind in ("Text", "Picture", "Web page"):
            await export(user, kind, "out")
        assert "Wrote out.html" in user.lines[-1]
        await user.press("space f c")
        await user.enter("The Source")
        assert user.app.clipboard.splitlines()[1] == awkward.SHOWN

    text, svg, html = ((tmp_path / f"out.{each}").read_text() for each in ("txt", "svg", "html"))
    assert text.splitlines()[:-1] == seen
    rows = ElementTree.fromstring(svg).findall(f"{_SVG}g/{_SVG}g")
    assert ["".join(row.itertext()).rstrip() for row in rows][:-1] == seen
    assert escape(awkward.SHOWN) in html
    assert "\x1b" not in text + svg + html and "url(" not in svg + html


@drives_app
async def test_an_input_is_never_replaced_and_another_file_only_on_request(tmp_path):
    source, notes = saved(tmp_path, "k.cl", SCALE), saved(tmp_path, "k.txt", "notes")
    launch = saved(tmp_path, "k.launch.toml", "version = 1\n")
    async with opened(source, SMALL) as user:
        for name, cause in (
            ("k.cl", "would overwrite the input"),
            ("k.launch.toml", "would overwrite the input"),
            ("no/k.txt", "folder does not exist"),
        ):
            await export(user, "Text", name)
            await user.press("enter")
            assert cause in user.text
            await user.press("escape")
        await export(user, "Text")
        assert "Wrote k-2.txt" in user.text
        await export(user, "Text", "k.txt")
        assert "k.txt exists" in user.text and notes.read_text() == "notes"
        await user.press("enter")
        assert "scale" in notes.read_text()
    assert (source.read_text(), launch.read_text()) == (SCALE, "version = 1\n")
    assert sorted(os.listdir()) == ["k-2.txt", "k.cl", "k.launch.toml", "k.txt"]


@drives_app
async def test_a_file_with_an_error_can_be_exported(tmp_path):
    async with opened(saved(tmp_path, "k.cl", SYNTAX_ERROR), SMALL) as user:
        await export(user, "Web page")
    assert "undeclared identifier" in (tmp_path / "k.html").read_text()


@drives_app
async def test_copies_are_whole_rows_and_assembly(tmp_path):
    async def copy(label):
        await user.press("space f c")
        await user.enter(label)
        return user.app.clipboard

    async with opened(saved(tmp_path, "k.cl", SCALE), SMALL) as user:
        await user.press("5")
        await user.find("mad")
        assert re.fullmatch(r"mad \(16\)( r\S+:f){4}( \{Compacted\})?", await copy("This row"))
        assert "Sent 1 line" in user.lines[-1]
        assert "// LLVM\n" in await copy("every stage") and "fmuladd" in user.app.clipboard
        assert "[0-15  ]" in await copy("inspector")
        listing, code = await copy("The Regs"), user.explorer.unit.code
    async with opened(saved(tmp_path, "pasted.asm", listing), SMALL) as user:
        assert user.explorer.unit.code == code


def test_a_copy_reaches_the_terminal_as_osc_52(tmp_path):
    def read_until(pattern):
        seen = b""
        while not (found := re.search(pattern, seen)):
            seen += os.read(ours, 1 << 16)
        return found

    source = saved(tmp_path, "k.cl", awkward.SOURCE)
    ours, theirs = pty.openpty()
    ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    command = [sys.executable, "-m", "gbetui", source]
    with subprocess.Popen(command, cwd=ROOT, env={**os.environ, "TERM": "xterm"}, **ends) as app:
        try:
            os.close(theirs)
            read_until(rb"SIMD16")
            os.write(ours, b"j fc\r")
            sent = read_until(rb"\x1b\]52;c;([^\a]*)\a")[1]
        finally:
            app.kill()
            os.close(ours)
    assert b64decode(sent).decode() == awkward.SHOWN


def _project_with_includes(tmp_path):
    """Its paths show in a warning, an error, a heading, an option and `__FILE__`."""
    for folder in ("private/src", "private/lib"):
        (tmp_path / folder).mkdir(parents=True)
    saved(
        tmp_path,
        "private/src/near.h",
        "int rec(int n) { return n < 2 ? n : rec(n - 1) * rec(n - 2); }",
    )
    saved(tmp_path, "private/lib/far.h", '#warning far\nvoid say() { printf("%s", __FILE__); }')
    source = """#include "near.h"
#include "far.h"
kernel void good(global int *o) { say(); }
kernel void bad(global int *o) { o[0] = rec(o[1]); }"""
    return saved(tmp_path, "private/src/k.cl", source), str(tmp_path / "private/lib")


def test_what_the_commands_write_names_no_folder(gbetui, tmp_path):
    source, library = _project_with_includes(tmp_path)
    gbetui("export", source, "-I", library, "-o", "k.html")
    gbetui("build", source, f"-I{library}", "--kernel=good", "-o", "k.zebin")
    listing = gbetui("dump", source, "-I", library, "--kernel=good", "--stage=llvm").out
    for data in (
        (tmp_path / "k.html").read_bytes(),
        (tmp_path / "k.zebin").read_bytes(),
        listing.encode(),
    ):
        assert b"far.h" in data
        assert b"private/" not in data and tmp_path.name.encode() not in data


@drives_app
async def test_an_exported_screen_names_no_folder(tmp_path):
    source, library = _project_with_includes(tmp_path)
    saved(source.parent, "k.launch.toml", 'version = 1\n[arguments]\no = "raw:o.dat"\n')
    saved(source.parent, "o.dat", bytes(16))
    async with opened(source, settings=Settings(("-I", library))) as user:
        for key, shown in (("space v f", "near.h:1:"), ("r", "o=raw:o.dat")):
            await user.press(key)
            assert shown in user.text and "── far.h ──" in user.text
            assert "private/" not in user.text
