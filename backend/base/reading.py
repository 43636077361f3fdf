"""Reading users' files, and turning their text back into the same bytes."""

import codecs
import json
import re
from difflib import SequenceMatcher
from pathlib import Path

from backend.base.errors import Error, Location

MAX_FILE_BYTES = 64 << 20

_LINE_END = re.compile(r"\r\n?|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_BYTELESS_SURROGATE = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_BYTE_ORDER_MARK = "\ufeff"


def read_bytes(path: Path) -> bytes:
    place = Location(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Error(f"cannot read the file: {error.strerror}", place) from None
    if len(data) > MAX_FILE_BYTES:
        raise Error(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", place)
    return data


def decode_text(data: bytes) -> str | None:
    """The text with LF line ends, or None if the data is not text.

    A byte that is not UTF-8 becomes a lone surrogate, which `encode_text` turns back into it.
    """
    try:
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n")


def encode_text(text: str, encoding: str = "utf-8") -> bytes:
    """Bytes that `decode_text` could not decode come back as they were."""
    return _BYTELESS_SURROGATE.sub("?", text).encode(encoding, "surrogateescape")


def encode_like(text: str, original: bytes) -> bytes:
    """An edited text in the encoding of the file that it came from, and with its line ends."""
    encoding = json.detect_encoding(original).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # these would write the machine's byte order
        encoding += "-le" if original.startswith(codecs.BOM_LE) else "-be"
    old = original.decode(encoding, "surrogateescape")
    mark = _BYTE_ORDER_MARK if old.startswith(_BYTE_ORDER_MARK) else ""
    return encode_text(mark + _with_line_ends(text, old.removeprefix(mark)), encoding)


def _with_line_ends(text: str, old: str) -> str:
    """A line that was not edited keeps its own end. The others get the file's commonest."""
    ends = _LINE_END.findall(old)
    kinds = sorted(set(ends))
    usual = max(kinds, key=ends.count, default="\n")
    if len(kinds) < 2:
        return text.replace("\n", usual)
    old_lines = _LINE.findall(old)
    lines = _LINE.findall(text)
    matcher = SequenceMatcher(None, [_LINE_END.sub("\n", line) for line in old_lines], lines)
    result = [line.replace("\n", usual) for line in lines]
    for old_start, start, count in matcher.get_matching_blocks():
        result[start : start + count] = old_lines[old_start : old_start + count]
    return "".join(result)
