"""Comparing a run's buffers with those that a user expects."""

import os
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from backend.abi.arguments import MAX_BUFFER_BYTES, bytes_of
from backend.abi.elements import Dtype
from backend.abi.images import Image
from backend.abi.signature import Parameter, ParameterKind
from backend.abi.triples import Array, packed_triples, padded
from backend.base.errors import Error, Location
from gbetui.document.model import Unit
from gbetui.run.buffers import Buffer
from gbetui.run.comparison import Comparison, compare, number_type
from gbetui.run.data.values import argument_values
from gbetui.run.launch import Launch
from gbetui.run.launch_files.intercept import RESULTS, InterceptFolder
from gbetui.run.options import Tolerance
from gbetui.run.spec import LaunchSpec

RECORDED_SIDES = ("got", "recorded")
_NUMBERS = "biuf"


@dataclass(frozen=True)
class Expectation:
    path: str  # of the file that the arrays are from
    arrays: Mapping[str, Array]  # by the name of a buffer. Bytes stand for any type
    tolerance: Tolerance
    is_recorded: bool = False  # by the intercept layer, from whatever device the program used

    def require_names(self, names: Iterable[str]) -> None:
        known = [*names]
        for name in self.arrays:
            if name not in known:
                message = f"it has an array {name!r:.80}, and the run has no such buffer"
                advice = f"Name each array after its buffer: {', '.join(known) or 'there is none'}."
                raise Error(message, Location(self.path), advice)

    def compared_with(self, unit: Unit, buffers: Iterable[Buffer]) -> list[Comparison]:
        """In each difference, the run's value is the first, and the expected one the second."""
        by_name = {buffer.name: buffer for buffer in buffers}
        self.require_names(by_name)
        comparisons = []
        for name, array in self.arrays.items():
            buffer = by_name[name]
            parameter = parameter_of(unit, buffer)
            try:
                expected = _like(buffer, parameter, array)
            except ValueError as problem:
                raise Error(f"{name} {problem}", Location(self.path)) from None
            comparisons.append(
                compare(parameter, buffer.after, expected, self.tolerance, buffer.image)
            )
        return comparisons


def parameter_of(unit: Unit, buffer: Buffer) -> Parameter:
    """A register of bare code is taken as a buffer of its type."""
    dtype = buffer.after.dtype
    register = Parameter(buffer.name, ParameterKind.GLOBAL, dtype=dtype.name, size=dtype.itemsize)
    return next((each for each in unit.build.parameters if each.name == buffer.name), register)


def read_expectation(path: str, unit: Unit, tolerance: Tolerance) -> Expectation:
    place = Location(path)
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if member.file_size > MAX_BUFFER_BYTES:
                    raise Error(f"{member.filename:.80} must be under 4 GiB", place)
                with archive.open(member) as stream:
                    array = np.lib.format.read_array(stream, allow_pickle=False)
                arrays[member.filename.removesuffix(".npy")] = array
    except Error:
        raise
    except OSError as problem:
        raise Error(f"cannot read the file: {problem.strerror or problem}", place) from None
    except Exception:  # numpy and zipfile raise many kinds of exception for a damaged file
        advice = "`run --out FILE.npz` writes one, and so does numpy.savez(FILE, y=...)."
        raise Error("this is not a whole .npz file of numbers", place, advice) from None
    if not arrays:
        raise Error("the file holds no array, so nothing would be compared", place)
    expectation = Expectation(path, arrays, tolerance)
    if unit.interface:  # which registers bare code leaves is known only after the run
        parameters = unit.build.parameters
        expectation.require_names(each.name for each in parameters if each.is_buffer or each.image)
    return expectation


def recorded_results(
    unit: Unit, spec: LaunchSpec, launch: Launch, tolerance: Tolerance
) -> Expectation | None:
    """Those of the intercept layer's folder that gave the launch, unless `spec` changes it."""
    is_changed = spec.global_size or spec.offset or spec.arguments
    if is_changed or not (launch.file and os.path.isdir(launch.file) and unit.interface):
        return None
    values = argument_values(unit.interface, InterceptFolder(launch.file).results_for(unit))
    memories = {
        name: each.array if isinstance(each, Image) else each for name, each in values.items()
    }
    arrays = {name: bytes_of(np.asarray(memory)) for name, memory in memories.items()}
    path = os.path.join(launch.file, RESULTS)
    return Expectation(path, arrays, tolerance, is_recorded=True) if arrays else None


def _like(buffer: Buffer, parameter: Parameter, array: Array) -> Array:
    """The same values in the buffer's type and layout. Raises ValueError."""
    if array.dtype.kind not in _NUMBERS + "cV":
        raise ValueError("holds text or dates here, and not numbers")
    after = buffer.after
    dtype = buffer.image.format.dtype if buffer.image else number_type(parameter, after)
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    is_bytes = array.dtype in (np.uint8, after.dtype) and array.nbytes == after.nbytes
    if array.dtype.kind == "c" and not is_bytes:
        array = array.view(array.real.dtype)
    if array.dtype.kind in _NUMBERS and not is_bytes and array.dtype != after.dtype:
        array = _converted(array, dtype)
    if array.nbytes != after.nbytes and (triples := packed_triples(parameter, array)) is not None:
        array = padded(triples)
    if array.nbytes != after.nbytes:
        expected = array.nbytes // dtype.itemsize
        size = after.nbytes // dtype.itemsize
        raise ValueError(f"has {expected:,} values here, and {size:,} in the run")
    return bytes_of(array)


def _converted(array: Array, dtype: Dtype) -> Array:
    """Floats are rounded to the buffer's precision. Integers must stay as they are."""
    with np.errstate(invalid="ignore", over="ignore"):
        converted = array.astype(dtype, copy=False)
    if dtype.kind != "f" and not np.array_equal(converted, array):
        raise ValueError(f"has values here that its type in the run, {dtype}, cannot hold")
    return converted
