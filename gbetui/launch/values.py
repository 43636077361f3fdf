"""Argument values from text: `[TYPE:]` then numbers, a generator or a file."""

import math
import os
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import MAX_BUFFER_BYTES, Local
from backend.abi.signature import SCALAR_TYPES, Parameter, ParameterKind
from gbetui.launch.mistakes import LaunchError
from gbetui.launch.spool import pieces

MAX_GENERATED_BYTES = 1 << 30
GENERATORS = {  # each with the numbers that may follow its count
    "zeros": (),
    "ones": (),
    "fill": ("VALUE",),
    "range": ("START", "STEP"),
    "random": ("LOW", "HIGH", "SEED"),
    "uniform": ("LOW", "HIGH", "SEED"),
}
_PIECE = 1 << 16  # numbers are made so many at a time, as they start out 8 bytes wide
_RAW_PREFIX = "raw:"
_FILE_SUFFIXES = (".npy", ".bin", ".raw", ".dat")

Array = NDArray[Any]
Dtype = np.dtype[Any]
Value = Array | np.generic | bytes | Local | None


def argument_value(parameter: Parameter, text: str) -> Value:
    try:
        if parameter.kind is ParameterKind.LOCAL:
            return _local(text)
        if parameter.is_buffer:
            return None if text == "null" else _buffer(parameter, text)
        return _by_value(parameter, text)
    except ValueError as problem:
        declared = f" ({parameter.type_name})" if parameter.type_name else ""
        message = f"argument {parameter.name}{declared}: {problem}"
        raise LaunchError(("arguments", parameter.name), message) from None


def array_file(text: str) -> str | None:
    """The file that the value names, if it names one."""
    name = split_type(text)[1]
    is_file = name.startswith(_RAW_PREFIX) or name.lower().endswith(_FILE_SUFFIXES)
    return name.removeprefix(_RAW_PREFIX) if is_file else None


def with_file_name(text: str, rename: Callable[[str], str]) -> str:
    file = array_file(text)
    return text.removesuffix(file) + rename(file) if file else text


def split_type(text: str) -> tuple[Dtype | None, str]:
    name, _, rest = text.partition(":")
    return (np.dtype(SCALAR_TYPES[name][0]), rest) if name in SCALAR_TYPES else (None, text)


def scalar_type(parameter: Parameter) -> Dtype:
    """Where the signature does not say, the data is taken as unsigned words or bytes."""
    return np.dtype(parameter.dtype or ("uint8" if parameter.size % 4 else "uint32"))


def array_of(text: str, dtype: Dtype, element_size: int, name: str) -> Array:
    """A generator's count is in elements of `element_size` bytes. `name` seeds `random`."""
    if array_file(text):
        return _load(text, dtype)
    generator, *words = text.split(":")
    if generator not in GENERATORS:
        return _numbers(text.strip("[]").replace(",", " ").split(), dtype)
    extras = GENERATORS[generator]
    if not 1 + (generator == "fill") <= len(words) <= 1 + len(extras) or not words[0].isdecimal():
        raise ValueError(f"write {':'.join([generator, 'COUNT', *extras])}, not {text!r}")
    size = int(words[0]) * (element_size or dtype.itemsize)
    if size > MAX_GENERATED_BYTES:
        raise ValueError(f"{text} passes the limit of {MAX_GENERATED_BYTES >> 30} GiB")
    count = -(-size // dtype.itemsize)
    numbers = [_number(word, dtype) for word in words[1:3]]
    if "SEED" in extras:
        return _random(count, numbers, dtype, _seed(name, *words[3:]), generator == "random")
    return _generate(generator, count, numbers, dtype)


def _seed(name: str, stated: str = "0") -> list[int]:
    """The name takes part, so that two arguments with one seed still differ."""
    if not stated.isdecimal():
        raise ValueError(f"a seed is a whole number from 0 up, not {stated!r}")
    return [zlib.crc32(name.encode(errors="replace")), int(stated)]


def _local(text: str) -> Local:
    size = text.removeprefix("local:")
    if not size.isdecimal() or int(size) == 0:
        raise ValueError(f"local memory takes a size in bytes, such as local:256, not {text!r}")
    return Local(int(size))


def _buffer(parameter: Parameter, text: str) -> Array:
    stated, text = split_type(text)
    if array_file(text) and not (stated or parameter.dtype):
        return _load(text, None)
    array = array_of(text, stated or scalar_type(parameter), parameter.size, parameter.name)
    if parameter.dtype and not stated and array.nbytes % parameter.size:
        each = parameter.size // array.itemsize
        raise ValueError(f"an element takes {each} numbers, and {array.size} are given")
    return array


def _by_value(parameter: Parameter, text: str) -> np.generic | bytes:
    stated, text = split_type(text)
    size = parameter.size
    if array_file(text) and not (stated or parameter.dtype):
        values = _load(text, None)
    else:
        dtype = stated or _by_value_type(parameter, text)
        values = array_of(text, dtype, size, parameter.name)
    if parameter.components == 3 and values.size == 3:
        values = np.append(values, np.zeros(1, values.dtype))  # stored like a vector of four
    if size and values.nbytes != size:
        wanted = parameter.components if parameter.dtype else size // values.itemsize
        raise ValueError(f"it takes {wanted} of {values.dtype}, and {text!r} gives {values.size}")
    return values.tobytes() if values.size > 1 or stated or not parameter.dtype else values.flat[0]


def _by_value_type(parameter: Parameter, text: str) -> Dtype:
    """A binary may give only a size. Then one number's spelling says whether it is a float."""
    if parameter.dtype or parameter.size not in (1, 2, 4, 8) or "," in text or ":" in text:
        return scalar_type(parameter)
    try:
        kind = "i" if int(text, 0) < 0 else "u"
    except ValueError:
        kind = "f" if parameter.size > 1 else "i"
    return np.dtype(f"{kind}{parameter.size}")


def _number(word: str, dtype: Dtype) -> int | float:
    try:
        return int(word) if word.lstrip("+-").isdecimal() else int(word, 0)
    except ValueError:
        pass
    try:
        number = float(word if word.lower().endswith("inf") else word.removesuffix("f"))
    except ValueError:
        choices = ", ".join(f"{name}:COUNT" for name in GENERATORS)
        raise ValueError(
            f"{word!r} is not a number, a .npy file, raw:FILE or one of {choices}"
        ) from None
    if dtype.kind == "f":
        return number
    if not number.is_integer():
        raise ValueError(f"{word} is not a whole number")
    return int(number)


def _numbers(words: list[str], dtype: Dtype) -> Array:
    if not words:
        raise ValueError("the list is empty")
    return np.array([_fitting(_number(word, dtype), dtype) for word in words], dtype)


def _fitting(number: int | float, dtype: Dtype) -> int | float:
    if dtype.kind == "f":
        try:
            with np.errstate(over="ignore"):
                fits = not math.isfinite(number) or bool(np.isfinite(dtype.type(number)))
        except OverflowError:
            fits = False
    else:
        fits = np.iinfo(dtype).min <= number <= np.iinfo(dtype).max
    if not fits:
        raise ValueError(f"{number} does not fit in {dtype}")
    return number


def _generate(generator: str, count: int, numbers: list[int | float], dtype: Dtype) -> Array:
    if generator == "range":
        return _range(count, dtype, *numbers)
    return np.full(count, _fitting(numbers[0], dtype) if numbers else generator == "ones", dtype)


def _range(count: int, dtype: Dtype, start: int | float = 0, step: int | float = 1) -> Array:
    first = dtype.type(_fitting(start, dtype))
    _fitting(start + step * (count - 1), dtype)
    numbers = np.empty(count, dtype)
    for done in range(0, count, _PIECE):
        indexes = np.arange(done, min(done + _PIECE, count))
        if dtype.kind == "f":
            numbers[done : done + _PIECE] = start + step * indexes.astype(np.float64)
        else:
            wrapped_step = np.array(int(step) % (1 << 64), np.uint64).astype(dtype)
            numbers[done : done + _PIECE] = first + wrapped_step * indexes.astype(dtype)
    return numbers


def _random(
    count: int, bounds: list[int | float], dtype: Dtype, seed: list[int], is_coarse: bool
) -> Array:
    """From LOW up to but not including HIGH."""
    low, high = [0, 0, *(bounds or [1 if dtype.kind == "f" else 100])][-2:]
    _fitting(low, dtype)
    _fitting(high if dtype.kind == "f" else high - 1, dtype)
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"random needs LOW below HIGH, and got {low} and {high}")
    source = np.random.default_rng(seed)
    if dtype.kind != "f":
        return np.asarray(source.integers(int(low), int(high), count, dtype))
    numbers, below_high = np.empty(count, dtype), np.nextafter(dtype.type(high), dtype.type(low))
    for start in range(0, count, _PIECE):
        piece = numbers[start : start + _PIECE]
        # Few significant bits keep the numbers short, and sums of them exact.
        share = source.integers(0, 64, piece.size) / 64 if is_coarse else source.random(piece.size)
        np.minimum((low * (1 - share) + high * share).astype(dtype), below_high, out=piece)
    return numbers


def _load(text: str, dtype: Dtype | None) -> Array:
    path = text.removeprefix(_RAW_PREFIX)
    try:
        size = os.path.getsize(path)
        if not os.path.isfile(path) or not 0 < size <= MAX_BUFFER_BYTES:
            raise ValueError(f"{path} must be a file of 1 byte to under 4 GiB")
        if path == text and path.lower().endswith(".npy"):
            return _load_npy(path, dtype)
        if dtype and size % dtype.itemsize:
            raise ValueError(f"{path} has {size:,} bytes, which is no whole number of {dtype}")
        return np.fromfile(path, dtype or np.uint8)
    except OSError as problem:
        raise ValueError(f"cannot read {path}: {problem.strerror or problem}") from None


def _load_npy(path: str, dtype: Dtype | None) -> Array:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError:
        raise
    except Exception:  # numpy raises many kinds of exception for a damaged header
        array = None
    if not isinstance(array, np.ndarray) or not array.size:
        raise ValueError(f"{path} is not a whole .npy file of numbers")
    found = array.dtype.newbyteorder("=")
    if dtype and not _same_bits(found, dtype):
        raise ValueError(f"{path} holds {found}, not {dtype}; save it with .astype('{dtype}')")
    loaded = np.zeros(array.shape or 1, found)
    if array.flags.c_contiguous:
        for places, piece in pieces(array):
            loaded.reshape(-1)[places] = piece
    else:  # the file is in Fortran's order
        for places, piece in pieces(array.T):
            loaded.T.flat[places] = piece
    return loaded


def _same_bits(found: Dtype, wanted: Dtype) -> bool:
    if found.kind in "iub" and wanted.kind in "iu":
        return found.itemsize == wanted.itemsize
    return found == wanted or found.kind in "Vc"  # records and complex numbers stand for vectors
