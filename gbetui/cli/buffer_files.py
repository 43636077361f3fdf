"""`run --out`: buffers in the format that the file's name promises."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO, NamedTuple

import numpy as np

from backend.abi.arguments import bytes_of
from backend.abi.signature import Parameter
from backend.abi.triples import Array, unpadded
from backend.base.errors import Error, Location
from gbetui.cli.files import writing_output
from gbetui.document.model import Unit
from gbetui.run.buffers import Buffer
from gbetui.run.data.files import PNG_SUFFIX, RAW_SUFFIXES
from gbetui.run.data.png import png_bytes

_ARCHIVES = (".npz", "")  # a device or a pipe has no suffix
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": " "}
_SUFFIXES = (".npz", ".npy", PNG_SUFFIX, *_SEPARATORS, *RAW_SUFFIXES)
_REGISTER = re.compile(r"r\d{1,3}")


class BufferFile(NamedTuple):
    path: str
    name: str | None  # of the one buffer that it takes; None for all
    parameter: Parameter | None = None  # of that buffer, unless it is a register

    def save(self, buffers: list[Buffer]) -> None:
        arrays = {each.name: each.after for each in buffers if self.name in (None, each.name)}
        if self.name and not arrays:
            raise Error(f"the run has no buffer {self.name} to write", Location(self.path))
        suffix = _suffix(self.path)
        with writing_output(self.path) as file:
            if suffix in _ARCHIVES:
                _write_archive(file, arrays)
                return
            (array,) = arrays.values()
            if suffix == PNG_SUFFIX:
                file.write(self._png(buffers))
            elif suffix == ".npy":
                np.save(file, unpadded(array), allow_pickle=False)
            elif suffix in RAW_SUFFIXES:
                file.write(bytes_of(array).data)
            else:
                file.writelines(_lines(self._rows(array), _SEPARATORS[suffix]))

    def _png(self, buffers: list[Buffer]) -> bytes:
        (image,) = (each.image for each in buffers if each.name == self.name and each.image)
        try:
            return png_bytes(image)
        except ValueError as problem:
            raise Error(f"cannot write {self.name}: {problem}", Location(self.path)) from None

    def _rows(self, array: Array) -> Array:
        """A vector a row, or else the array's last axis."""
        if array.dtype.kind == "c":
            array = array.view(array.real.dtype)
        if array.dtype.kind == "b":
            array = array.view(np.uint8)
        if array.dtype.kind not in "iuf":
            problem = f"{self.name} holds {array.dtype}, not plain numbers; write it as .npy"
            raise Error(problem, Location(self.path))
        parameter = self.parameter
        if parameter and parameter.components > 1:
            stored = parameter.size // array.itemsize
            if stored >= parameter.components and not array.size % stored:
                return array.reshape(-1, stored)[:, : parameter.components]
        return array.reshape(-1, array.shape[-1] if array.ndim > 1 and array.size else 1)


def split_output(out: str, unit: Unit) -> tuple[str | None, str]:
    """The buffer and the path in `[NAME=]FILE`. An equals sign may also be part of a path."""
    name, _, path = out.partition("=")
    is_register = unit.interface is None and _REGISTER.fullmatch(name)
    return (name, path) if path and (is_register or name in _buffers_of(unit)) else (None, out)


def _buffers_of(unit: Unit) -> dict[str, Parameter]:
    return {each.name: each for each in unit.build.parameters if each.is_buffer or each.image}


def buffer_file(name: str | None, path: str, unit: Unit) -> BufferFile:
    """Raises Error, before the run, if the format cannot be written."""
    buffers = _buffers_of(unit)
    suffix = _suffix(path)
    if suffix not in (*_ARCHIVES, *_SUFFIXES):
        raise Error(f"--out writes {', '.join(_SUFFIXES)}, and not {suffix}", Location(path))
    if suffix == PNG_SUFFIX:
        buffers = {each.name: each for each in buffers.values() if each.image}
        if not buffers or (name and name not in buffers):
            lack = f"{name} is none" if name else f"{unit.name} has none"
            raise Error(f"a PNG file holds an image, and {lack}; write .npy", Location(path))
    if name:
        return BufferFile(path, name, buffers.get(name))
    if suffix in _ARCHIVES:
        return BufferFile(path, None)
    written = [each for each in buffers.values() if not each.read_only]
    if len(written) == 1:
        return BufferFile(path, written[0].name, written[0])
    if unit.interface and not buffers:
        raise Error(f"{unit.name} has no buffer to write", Location(path))
    names = [each.name for each in written] or [*buffers] or ["r2"]
    among = f" among {', '.join(names)}" if len(names) > 1 else ""
    raise Error(
        f"a {suffix} file holds one buffer; choose it{among}, as in --out {names[-1]}={path}, "
        "or write all to a .npz file",
        Location(path),
    )


def _suffix(path: str) -> str:
    return PurePath(path).suffix.lower()


def _write_archive(file: IO[bytes], arrays: dict[str, Array]) -> None:
    """Unlike `numpy.savez`, this also takes a buffer called `file`."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, unpadded(array), allow_pickle=False)


def _lines(rows: Array, separator: str) -> Iterator[bytes]:
    """Each number has the shortest text that gives it back."""
    for row in rows:
        yield f"{separator.join(map(str, row))}\n".encode()
