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

from tests.app.driving import SMALL, drives_app, opened
from tests.inputs import ROOT, SCALE, SYNTAX_ERROR, saved
from tests.teaching import awkward

_SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def export(user, kind, name=None):
    await user.press("ctrl+s")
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
        assert awkward.SHOWN in seen[3]
        for kind in ("Text", "Picture", "Web page"):
            await export(user, kind, "out")
        assert "Wrote out.html" in user.lines[-1]
        await user.press("Y")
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
        await user.press("Y")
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
            os.write(ours, b"jY\r")
            sent = read_until(rb"\x1b\]52;c;([^\a]*)\a")[1]
        finally:
            app.kill()
            os.close(ours)
    assert b64decode(sent).decode() == awkward.SHOWN
