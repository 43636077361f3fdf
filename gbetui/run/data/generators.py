"""Generators of numbers, such as `range:8` and `random:64:0:10`. Mistakes raise ValueError."""

import math
import zlib

import numpy as np

from backend.abi.elements import Dtype
from backend.abi.triples import Array
from gbetui.run.data.numbers import NotANumberError, fitting, parse_number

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


def generated(
    generator: str, words: list[str], dtype: Dtype, element_size: int, name: str
) -> Array:
    """The first word counts elements of `element_size` bytes. `name` seeds `random`."""
    text = ":".join([generator, *words])
    extras = GENERATORS[generator]
    least = 2 if generator == "fill" else 1
    if not least <= len(words) <= 1 + len(extras) or not words[0].isdecimal():
        raise ValueError(f"write {':'.join([generator, 'COUNT', *extras])}, not {text!r}")
    size = int(words[0]) * (element_size or dtype.itemsize)
    if size > MAX_GENERATED_BYTES:
        raise ValueError(f"{text} passes the limit of {MAX_GENERATED_BYTES >> 30} GiB")
    count = -(-size // dtype.itemsize)
    numbers = [number_in_value(word, dtype) for word in words[1:3]]
    if "SEED" in extras:
        return _random(count, numbers, dtype, _seed(name, *words[3:]), generator == "random")
    if generator == "range":
        return _range(count, dtype, *numbers)
    if generator == "fill":
        return np.full(count, fitting(numbers[0], dtype), dtype)
    return np.full(count, 1 if generator == "ones" else 0, dtype)


def _seed(name: str, stated: str = "0") -> list[int]:
    """The name takes part, so that two arguments with one seed still differ."""
    if not stated.isdecimal():
        raise ValueError(f"a seed is a whole number from 0 up, not {stated!r}")
    return [zlib.crc32(name.encode(errors="replace")), int(stated)]


def number_in_value(word: str, dtype: Dtype) -> int | float:
    try:
        return parse_number(word, dtype)
    except NotANumberError:
        choices = ", ".join(f"{name}:COUNT" for name in GENERATORS)
        raise ValueError(
            f"{word!r} is not a number, a .npy, .npz, .csv or .txt file, raw:FILE "
            f"or one of {choices}"
        ) from None


def _range(count: int, dtype: Dtype, start: int | float = 0, step: int | float = 1) -> Array:
    first = dtype.type(fitting(start, dtype))
    fitting(start + step * (count - 1), dtype)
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
    usual_high = 1 if dtype.kind == "f" else 100
    low = bounds[0] if len(bounds) == 2 else 0
    high = bounds[-1] if bounds else usual_high
    fitting(low, dtype)
    fitting(high if dtype.kind == "f" else high - 1, dtype)
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"random needs LOW below HIGH, and got {low} and {high}")
    source = np.random.default_rng(seed)
    if dtype.kind != "f":
        return np.asarray(source.integers(int(low), int(high), count, dtype))
    numbers = np.empty(count, dtype)
    below_high = np.nextafter(dtype.type(high), dtype.type(low))
    for start in range(0, count, _PIECE):
        piece = numbers[start : start + _PIECE]
        # Few significant bits keep the numbers short, and sums of them exact.
        share = source.integers(0, 64, piece.size) / 64 if is_coarse else source.random(piece.size)
        np.minimum((low * (1 - share) + high * share).astype(dtype), below_high, out=piece)
    return numbers
