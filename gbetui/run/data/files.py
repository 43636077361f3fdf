"""Arrays from files: numpy's own, CSV and plain text, and raw bytes. Mistakes raise ValueError."""

import codecs
import os
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from backend.abi.arguments import MAX_BUFFER_BYTES
from backend.abi.copies import pieces
from backend.abi.elements import Dtype, require_elements, takes_anything
from backend.abi.signature import Parameter
from backend.abi.triples import Array, packed_triples, padded
from backend.base.errors import Error
from backend.base.reading import decode_text, read_bytes
from gbetui.run.data.numbers import array_from
from gbetui.run.data.tables import TableError, read_table

PNG_SUFFIX = ".png"
RAW_SUFFIXES = (".bin", ".raw", ".dat")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")

_RAW_PREFIX = "raw:"
_SUFFIXES = (".npy", ".npz", PNG_SUFFIX, *RAW_SUFFIXES, *TEXT_SUFFIXES)
_WITH_PART = re.compile(r"(.+?\.(?:npz|csv|tsv|txt|dat)):(.+)", re.IGNORECASE)
_NUMPY_MAGIC = b"\x93NUMPY"
_ZIP_MAGICS = (b"PK\3\4", b"PK\5\6")
_HEAD_BYTES = 64 << 10
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1b-\x1f\x7f]")
_NUMBER = re.compile(r'(?:^|[\s,;"\[{])[-+]?\.?\d[\d.eE+-]*(?:$|[\s,;"\]}])', re.ASCII)


class DataFile(NamedTuple):
    """A value that names a file: `raw:PATH`, `PATH`, or `PATH:PART`."""

    path: str
    part: str = ""  # an array of a .npz file, or a column of a table
    is_raw: bool = False

    def __str__(self) -> str:
        if self.is_raw:
            return _RAW_PREFIX + self.path
        return f"{self.path}:{self.part}" if self.part else self.path


class UnknownTypeError(ValueError):
    """Numbers are given as text, and nothing says which type they have."""


def data_file(text: str) -> DataFile | None:
    if text.startswith(_RAW_PREFIX):
        return DataFile(text.removeprefix(_RAW_PREFIX), is_raw=True)
    if text.lower().endswith(_SUFFIXES):
        return DataFile(text)
    match = _WITH_PART.fullmatch(text)
    return DataFile(match[1], match[2]) if match else None


def load_array(file: DataFile, parameter: Parameter, dtype: Dtype | None) -> Array:
    """`dtype` is the type of numbers in text and of raw bytes, if it is known."""
    try:
        size = os.path.getsize(file.path)
        if not os.path.isfile(file.path) or size > MAX_BUFFER_BYTES:
            raise ValueError(f"{file.path} must be a file of under 4 GiB")
        if not size:
            raise ValueError(f"{file.path} is empty; zeros:0 gives an empty buffer")
        array = None if file.is_raw else _formatted(file, parameter, dtype)
        if array is None:
            return _as_numbers(np.fromfile(file.path, np.uint8), dtype, file)
    except OSError as problem:
        raise ValueError(f"cannot read {file.path}: {problem.strerror or problem}") from None
    triples = packed_triples(parameter, array)
    return array if triples is None else padded(triples)


def _formatted(file: DataFile, parameter: Parameter, dtype: Dtype | None) -> Array | None:
    """None if the file holds raw bytes. Only the content tells what a .dat file is."""
    suffix = Path(file.path).suffix.lower()
    if suffix == PNG_SUFFIX:
        raise ValueError(f"only an image takes a PNG file; save the pixels of {file.path} as .npy")
    with open(file.path, "rb") as stream:
        head = stream.read(_HEAD_BYTES)
    is_numpy = head.startswith(_NUMPY_MAGIC) and not takes_anything(parameter)
    if suffix in (".npy", ".npz") or is_numpy:
        return _numpy_array(file, parameter, dtype, is_archive=head.startswith(_ZIP_MAGICS))
    if suffix in TEXT_SUFFIXES or file.part:
        return _text_array(file, parameter, dtype)
    if suffix == ".dat" and _has_written_numbers(head, parameter):
        return _text_array(file, parameter, dtype)
    return None


def _has_written_numbers(head: bytes, parameter: Parameter) -> bool:
    if b"\0" in head and not head.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return False  # small integers look like unmarked UTF-16
    text = decode_text(head)
    if not text or _CONTROL.search(text):
        return False
    if not takes_anything(parameter):  # even numbers that we cannot read, such as 1.5D+00
        return bool(_NUMBER.search(text)) or (text.isascii() and any(map(str.isdigit, text)))
    # Characters may be the data themselves.
    is_prose = text.isalnum() or sum(map(str.isalpha, text)) > sum(map(str.isdigit, text))
    return bool(_NUMBER.search(text)) and not is_prose


def _as_numbers(data: Array, dtype: Dtype | None, file: DataFile) -> Array:
    if dtype is None or dtype == data.dtype:
        return data
    if data.size % dtype.itemsize:
        problem = f"has {data.size:,} bytes, which is no whole number of {dtype}"
        raise ValueError(f"{file.path} {problem}")
    return data.reshape(-1).view(dtype)


def _text_array(file: DataFile, parameter: Parameter, dtype: Dtype | None) -> Array:
    if dtype is None:
        raise UnknownTypeError
    try:
        text = decode_text(read_bytes(Path(file.path)))
    except Error as error:
        raise ValueError(f"{file.path}: {error.message}; save it as .npy") from None
    as_bytes = f"raw:{file.path} passes its bytes"
    if text is None:
        raise ValueError(f"{file.path} is not text; {as_bytes}")
    components = parameter.components
    may_be_decimal = dtype.kind == "f" and parameter.size != 2 * dtype.itemsize
    try:
        table = read_table(text, may_be_decimal, may_wrap=components == 1 and not file.part)
        if file.part:
            return array_from(table.select(file.part), dtype)
        return array_from(table.for_parameter(parameter.name, components), dtype)
    except TableError as problem:
        line = f", line {problem.line}" if problem.line else ""
        column = f", column {problem.column}" if problem.column else ""
        may_be_bytes = takes_anything(parameter) or file.path.lower().endswith(RAW_SUFFIXES)
        advice = f" ({as_bytes})" if may_be_bytes else ""
        raise ValueError(f"{file.path}{line}{column}: {problem}{advice}") from None


def _numpy_array(
    file: DataFile, parameter: Parameter, dtype: Dtype | None, is_archive: bool
) -> Array:
    try:
        if is_archive:
            stored = _member(file, parameter.name)
        else:
            stored = np.load(file.path, mmap_mode="r", allow_pickle=False)
    except (OSError, _MemberError):
        raise
    except Exception:  # numpy and zipfile raise many kinds of exception for a damaged file
        raise ValueError(f"{file.path} is not a whole .npy or .npz file of numbers") from None
    native = stored.dtype.newbyteorder("=")
    require_elements(parameter, native, str(file))
    array = _in_index_order(stored, native)
    is_bytes = native == np.uint8 and dtype and dtype.itemsize > 1
    return _as_numbers(array, dtype, file) if is_bytes else array


class _MemberError(ValueError):
    pass


def _member(file: DataFile, usual_name: str) -> Array:
    """The array that is asked for; else the one named like the parameter, or the only one."""
    with zipfile.ZipFile(file.path) as archive:
        members = {each.filename.removesuffix(".npy"): each for each in archive.infolist()}
        name = file.part or (next(iter(members)) if len(members) == 1 else usual_name)
        if name not in members:
            raise _MemberError(
                f"{file.path} has no array {name!r}, only {', '.join(members) or 'none':.200}; "
                f"choose one with {file.path}:NAME"
            )
        if members[name].file_size > MAX_BUFFER_BYTES:
            raise _MemberError(f"{name} in {file.path} must be under 4 GiB")
        with archive.open(members[name]) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)


def _in_index_order(stored: Array, native: Dtype) -> Array:
    array = np.zeros(stored.shape or 1, native)
    if stored.flags.c_contiguous:
        for places, piece in pieces(stored):
            array.reshape(-1)[places] = piece
    else:  # the file is in Fortran's order
        for places, piece in pieces(stored.T):
            array.T.flat[places] = piece
    return array
