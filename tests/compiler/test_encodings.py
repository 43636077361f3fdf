"""Text in every documented encoding opens, and its bytes are kept."""

import codecs

import numpy as np
import pytest

import gbetui
from backend.base.reading import decode_text, encode_like, encode_text
from gbetui.base.text import printable
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.model.playground.draft import draft_of_file
from tests.encode.ocloc import rebuilt_by_ocloc
from tests.sim.harness import run_cleanly
from tests.tools import require_tool

FORMS = [
    (b"", "utf-8"),
    (b"", "latin-1"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (b"", "utf-16-le"),
    (b"", "utf-16-be"),
    (b"", "utf-32-le"),
    (b"", "utf-32-be"),
]
LITERALS = """#include "word.h"
kernel void k(global int *o) {
    o[0] = (uchar)"é"[0]; o[1] = sizeof("é"); o[2] = (uchar)WORD[0]; o[3] = sizeof(WORD);
}"""


@pytest.mark.parametrize(("mark", "encoding"), FORMS)
def test_the_text_is_shown_as_it_was_written(mark, encoding):
    assert printable(decode_text(mark + "// é\r\nx\ry".encode(encoding))) == "// é\nx\ny"


@pytest.mark.parametrize(("mark", "encoding"), FORMS)
@pytest.mark.parametrize("ends", ["\n|\n|\n", "\r\n|\r\n|", "\r|\r|\r", "\n|\r\n|\n"])
def test_the_playground_saves_unedited_lines_unchanged(tmp_path, mark, encoding, ends):
    def saved(*lines):
        text = "".join(line + end for line, end in zip(lines, ends.split("|"), strict=True))
        return mark + text.encode(encoding)

    path = tmp_path / "k.asm"
    path.write_bytes(saved("mov (8) r2:d 1:d", "// déjà\tvu ", "nop"))
    draft = draft_of_file(str(path), None, Settings())
    assert draft.encoded(draft.text) == path.read_bytes()
    edited = draft.encoded(draft.text.replace("1:d", "2:d"))
    assert edited == saved("mov (8) r2:d 2:d", "// déjà\tvu ", "nop")


def test_any_bytes_but_zero_survive():
    data = bytes(byte for byte in range(1, 256) if byte != ord("\r"))
    assert encode_text(decode_text(data)) == encode_like(decode_text(data), data) == data


@pytest.fixture
def latin1_file(tmp_path):
    (tmp_path / "word.h").write_text('#define WORD "üb"', "latin-1")
    (tmp_path / "k.cl").write_text(LITERALS, "latin-1")
    return tmp_path / "k.cl"


def test_literals_keep_the_files_bytes(latin1_file):
    out = np.zeros(4, np.int32)
    gbetui.load(latin1_file)["k"].run(1, 1, out)
    assert out.tolist() == [233, 2, 252, 3]


def test_ocloc_gets_the_files_bytes(latin1_file):
    require_tool("ocloc")
    theirs = rebuilt_by_ocloc(open_file(str(latin1_file), Settings()))
    out = np.zeros(4, np.int32)
    run_cleanly(theirs.units["k"].executable, 1, 1, out)
    assert out.tolist() == [233, 2, 252, 3]


def test_printf_writes_the_files_bytes(tmp_path):
    (tmp_path / "k.cl").write_text('kernel void k() { printf("é%3s", "ü"); }', "latin-1")
    assert encode_text(gbetui.load(tmp_path / "k.cl")["k"].run(1, 1).output) == b"\xe9  \xfc"
