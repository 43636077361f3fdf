"""Bit fields of an instruction word: numbers, and choices among listed values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Generic, TypeVar

T = TypeVar("T")

# A bit, or the highest and lowest of a run. A field's runs come most significant first.
BitRun = int | tuple[int, int]


class UnencodableError(Exception):
    """No bits say what the instruction says. Whoever knows its place makes an Error of this."""


class UndecodableError(Exception):
    """The bits mean no instruction."""


class WordField(ABC, Generic[T]):
    def __init__(self, name: str, runs: tuple[BitRun, ...], show: Callable[[T], str]) -> None:
        self.name = name
        self.show = show
        self.runs = tuple((run, run) if isinstance(run, int) else run for run in runs)
        self._pieces = [(low, high - low + 1) for high, low in reversed(self.runs)]
        self._shift = self.runs[0][1] if len(runs) == 1 else None  # most fields are one run
        self.lowest_bit = min(low for _, low in self.runs)
        self.width = sum(width for _, width in self._pieces)
        self._ones = (1 << self.width) - 1
        self.mask = self.scatter(self._ones)

    def gather(self, word: int) -> int:
        """The field's raw bits."""
        if self._shift is not None:
            return word >> self._shift & self._ones
        raw = 0
        position = 0
        for low, width in self._pieces:
            raw |= (word >> low & (1 << width) - 1) << position
            position += width
        return raw

    def scatter(self, raw: int) -> int:
        if self._shift is not None:
            return (raw & self._ones) << self._shift
        word = 0
        for low, width in self._pieces:
            word |= (raw & (1 << width) - 1) << low
            raw >>= width
        return word

    @abstractmethod
    def read(self, word: int) -> T: ...

    @abstractmethod
    def place(self, value: T) -> int:
        """A word in which only this field is set."""


class Number(WordField[int]):
    """`unit` is what one unit of the field is worth."""

    def __init__(
        self,
        name: str,
        *runs: BitRun,
        unit: int = 1,
        signed: bool = False,
        show: Callable[[int], str] = str,
    ) -> None:
        super().__init__(name, runs, show)
        self._unit = unit
        self._lowest = -(1 << self.width - 1) if signed else 0
        self._highest = self._lowest + (1 << self.width) - 1

    def read(self, word: int) -> int:
        raw = self.gather(word)
        return (raw - (1 << self.width) if raw > self._highest else raw) * self._unit

    def place(self, value: int) -> int:
        units, rest = divmod(value, self._unit)
        if rest:
            raise UnencodableError(f"{self.name} must be a multiple of {self._unit}, not {value}")
        if not self._lowest <= units <= self._highest:
            limits = f"{self._lowest * self._unit} to {self._highest * self._unit}"
            raise UnencodableError(f"{self.name} must be {limits}, not {value}")
        return self.scatter(units)


class Enumerated(WordField[T]):
    """`values` gives the meaning of each raw value. The others are reserved."""

    def __init__(
        self, name: str, *runs: BitRun, values: Mapping[int, T], show: Callable[[T], str] = str
    ) -> None:
        super().__init__(name, runs, show)
        self._values = values

    def numbers(self) -> dict[T, int]:
        """The raw value of each meaning."""
        return {value: raw for raw, value in self._values.items()}

    # Built on first use: a run needs few of the fields, and start-up would pay for all.
    @cached_property
    def _placed(self) -> dict[T, int]:
        return {value: self.scatter(raw) for raw, value in self._values.items()}

    @cached_property
    def _meanings(self) -> dict[int, T]:
        return {self.scatter(raw): value for raw, value in self._values.items()}

    def read(self, word: int) -> T:
        try:
            return self._meanings[word & self.mask]
        except KeyError:
            reserved = self.gather(word)
            raise UndecodableError(f"{self.name} holds the reserved value {reserved}") from None

    def place(self, value: T) -> int:
        try:
            return self._placed[value]
        except KeyError:
            message = f"{self.name} cannot be {self.show(value)}"
            if len(self._placed) <= 8:
                message += f", only {', '.join(map(self.show, self._placed))}"
            raise UnencodableError(message) from None


def toggle(name: str, bit: int, off: str = "no", on: str = "yes") -> Enumerated[bool]:
    return Enumerated(
        name, bit, values={0: False, 1: True}, show=lambda value: on if value else off
    )


def hexadecimal(value: int) -> str:
    return f"0x{value:X}"


def mask_of(*runs: BitRun) -> int:
    return Number("", *runs).mask
