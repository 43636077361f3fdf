"""Oclgrind's .sim files: a program, a kernel, two sizes, then `<header> values` per argument."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from backend.abi.arguments import is_surely_integer
from backend.abi.elements import Dtype, own_type
from backend.abi.interface import PayloadKind
from backend.abi.launch import BufferFlag
from backend.abi.signature import SCALAR_TYPES, Parameter, ParameterKind
from backend.abi.triples import Array
from backend.base.errors import Error, Location
from backend.base.reading import decode_text, read_bytes
from gbetui.document.model import Unit
from gbetui.run.data.memory import FLAG_WORDS
from gbetui.run.data.values import array_of, scalar_type
from gbetui.run.spec import Key, LaunchSpec

_TOKEN = re.compile(r"<[^>]*>?|[^\s<]+")
_SETTINGS = ("size", "fill", "range")
_FLAGS = ("null", "hex", "dump", *FLAG_WORDS)
_TYPE_NAMES = {np.dtype(dtype): name for name, (dtype, _) in SCALAR_TYPES.items()}


@dataclass
class _Argument:
    header: str
    line: int
    words: list[str] = field(default_factory=list)


class SimFile:
    def __init__(self, path: str) -> None:
        self.path = path
        lines = (decode_text(read_bytes(Path(path))) or "").split("\n")
        self._tokens = [
            (token, number)
            for number, line in enumerate(lines, 1)
            for token in _TOKEN.findall(line.partition("#")[0])
        ]
        if len(self._tokens) < 8:
            message = "it must begin with a program, a kernel, 3 global sizes and 3 local sizes"
            raise self._error(message, self._tokens[-1][1] if self._tokens else 1)
        self.kernel = self._tokens[1][0]

    @property
    def program(self) -> str:
        """Oclgrind looks in the working folder, which is nearly always the file's own."""
        name, line = self._tokens[0]
        for path in (os.path.join(os.path.dirname(self.path), name), name):
            if os.path.exists(path):
                return path
        raise self._error(f"its program {name} is neither beside it nor in this folder", line)

    def launch_for(self, unit: Unit) -> tuple[LaunchSpec, dict[Key, int]]:
        """The launch, and the line of each of its parts."""
        if unit.name != self.kernel or unit.interface is None:
            raise self._error(f"it launches {self.kernel}, not {unit.name}", self._tokens[1][1])
        sizes = [self._size(*token) for token in self._tokens[2:8]]
        whole = sizes[:3]
        group = sizes[3:]
        # Oclgrind always launches three dimensions, which only get_work_dim() can tell.
        if all(each.kind is not PayloadKind.WORK_DIMENSIONS for each in unit.interface.payload):
            while len(whole) > 1 and whole[-1] == group[-1] == 1:
                del whole[-1], group[-1]
        lines: dict[Key, int] = {("global",): self._tokens[2][1], ("local",): self._tokens[5][1]}
        parameters = unit.interface.parameters
        arguments = self._arguments()
        texts = {}
        if len(arguments) != len(parameters):
            message = f"it has {len(arguments)} arguments, and {unit.name} takes {len(parameters)}"
            surplus = arguments[len(parameters) :]
            raise self._error(message, surplus[0].line if surplus else self._tokens[-1][1])
        for parameter, argument in zip(parameters, arguments, strict=True):
            lines["arguments", parameter.name] = argument.line
            try:
                texts[parameter.name] = _value_text(parameter, argument)
            except ValueError as problem:
                raise self._error(f"argument {parameter.name}: {problem}", argument.line) from None
        return LaunchSpec(tuple(whole), tuple(group), arguments=texts), lines

    def buffer_flags(self) -> dict[int, BufferFlag]:
        """By parameter, for a file that `launch_for` has accepted."""
        flags: dict[int, BufferFlag] = {}
        for index, argument in enumerate(self._arguments()):
            for word in _header(argument.header).keys() & FLAG_WORDS:
                flags[index] = flags.get(index, BufferFlag.NONE) | FLAG_WORDS[word]
        return flags

    def _size(self, word: str, line: int) -> int:
        if not re.fullmatch(r"0*[1-9][0-9]{0,18}", word):
            raise self._error(f"a size is a whole number from 1 up, not {word[:40]!r}", line)
        return int(word)

    def _arguments(self) -> list[_Argument]:
        arguments: list[_Argument] = []
        for token, line in self._tokens[8:]:
            if token.startswith("<") and token.endswith(">"):
                arguments.append(_Argument(token[1:-1], line))
            elif arguments and not token.startswith("<"):
                arguments[-1].words.append(token)
            else:
                raise self._error(f"expected a header such as <size=4>, not {token[:40]!r}", line)
        return arguments

    def _error(self, problem: str, line: int) -> Error:
        return Error(f"bad launch file: {problem}", Location(self.path, line))


def _value_text(parameter: Parameter, argument: _Argument) -> str:
    """The argument in the words of `values.py`."""
    header = _header(argument.header)
    is_local = parameter.kind is ParameterKind.LOCAL
    if argument.words and (is_local or header.keys() & {"null", "noinit", "fill", "range"}):
        raise ValueError(f"<{argument.header}> takes no values after it")
    if "null" in header:
        return "null"
    if not header.get("size", "").isdecimal():
        raise ValueError("the header needs size=BYTES")
    size = int(header["size"])
    if is_local:
        return f"local:{size}"
    stated = [np.dtype(SCALAR_TYPES[name][0]) for name in header if name in SCALAR_TYPES]
    if parameter.type_name == "void*":
        stated.append(np.dtype(np.uint8))  # as in Oclgrind
    is_zero = not argument.words and "range" not in header and header.get("fill", "0") == "0"
    is_known = stated or own_type(parameter) or is_surely_integer(parameter)
    if not (is_known or is_zero or "hex" in header):
        raise ValueError(f"its type is unknown; name it in the header, as in <size={size} float>")
    dtype = stated[0] if stated else scalar_type(parameter)
    if size % dtype.itemsize:
        raise ValueError(f"{size} bytes are no whole number of {dtype}")
    count = size // dtype.itemsize
    is_whole = not size % (parameter.size or dtype.itemsize)
    is_own_type = parameter.dtype is not None and dtype == parameter.dtype
    prefix = "" if is_own_type and is_whole else f"{_TYPE_NAMES[dtype]}:"
    if not size and not argument.words:
        return prefix + "zeros:0"

    def numbers(words: list[str]) -> list[str]:
        return [*map(_hexadecimal, words)] if "hex" in header and dtype.kind != "f" else words

    if not header.keys() & {"noinit", "fill", "range"}:
        if len(argument.words) != count:
            raise ValueError(f"size={size} takes {count} values, and {len(argument.words)} follow")
        return prefix + ",".join(numbers(argument.words))
    if "range" in header:
        words = numbers(header["range"].split(":"))
        generator = "range"
        values = _progression(words, count, dtype)
    else:
        words = numbers([header.get("fill", "0")])
        generator = "fill"
        values = array_of(f"fill:{count}:{words[0]}", dtype, 0, "")
    text = ":".join([generator, str(size // (parameter.size or dtype.itemsize)), *words[:2]])
    if is_whole and array_of(text, dtype, parameter.size, "").tobytes() == values.tobytes():
        return prefix + text
    return prefix + ",".join(map(str, values))


def _header(text: str) -> dict[str, str]:
    header = {}
    for word in text.split():
        name, _, value = word.partition("=")
        if name not in (_SETTINGS if value else (*_FLAGS, *SCALAR_TYPES)):
            known = ", ".join([*(f"{each}=" for each in _SETTINGS), *_FLAGS])
            raise ValueError(f"{word[:40]!r} is neither a type nor one of {known}")
        header[name] = value
    if "ro" in header and "wo" in header:
        raise ValueError("a buffer cannot be both ro and wo")
    return header


def _hexadecimal(word: str) -> str:
    try:
        return hex(int(word, 16))
    except ValueError:
        raise ValueError(f"{word[:40]!r} is not a hexadecimal number") from None


def _progression(words: list[str], count: int, dtype: Dtype) -> Array:
    """Oclgrind adds the step again and again, so a float's rounding accumulates."""
    if len(words) != 3:
        raise ValueError("write range=START:STEP:END")
    ideal = array_of(f"range:{count}:{words[0]}:{words[1]}", dtype, 0, "")
    (end,) = array_of(words[2], dtype, 0, "")
    if not (np.isclose(ideal[-1], end, atol=0) if dtype.kind == "f" else ideal[-1] == end):
        raise ValueError(f"the size holds {count} values, which end at {ideal[-1]}, not at {end}")
    if dtype.kind != "f":
        return ideal
    steps = array_of(f"fill:{count}:{words[1]}", dtype, 0, "")
    steps[0] = ideal[0]
    return np.asarray(np.cumsum(steps, dtype=dtype))
