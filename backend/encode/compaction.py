"""The fields of a 64-bit compact instruction, which stand for bits of the full word."""

from collections.abc import Sequence

from backend.encode.bitfield import BitRun, Number
from backend.encode.words import IS_COMPACTED


class CompactField:
    """Holds some bits of the full word: as they are, or as an index into a table of values."""

    def __init__(
        self,
        name: str,
        compact: Sequence[BitRun],
        native: Sequence[BitRun],
        table: Sequence[int] = (),
        signed: bool = False,
    ) -> None:
        self.compact = Number(name, *compact, signed=signed)
        self.native = Number(name, *native)
        self.table = table
        self._expansions = {
            self.compact.scatter(index): self.native.scatter(value)
            for index, value in enumerate(table)
        }
        self._compressions = {full: short for short, full in reversed(self._expansions.items())}

    def expand(self, compact_word: int) -> int:
        bits = compact_word & self.compact.mask
        if self.table:
            return self._expansions[bits]
        return self.native.scatter(self.compact.read(bits)) if bits else 0

    def compress(self, word: int) -> int | None:
        """None if the table lacks the value, or the field is too narrow for it."""
        bits = word & self.native.mask
        if self.table:
            return self._compressions.get(bits)
        if not bits:
            return 0
        compact_bits = self.compact.scatter(self.native.gather(word))
        is_whole = self.compact.width == self.native.width or self.expand(compact_bits) == bits
        return compact_bits if is_whole else None


def expand(compact_word: int, fields: Sequence[CompactField]) -> int:
    word = 0
    for field in fields:
        word |= field.expand(compact_word)
    return word


def compress(word: int, fields: Sequence[CompactField]) -> int | None:
    """The compact word that expands to exactly this one, if there is one."""
    compact_word = IS_COMPACTED.place(True)
    for field in fields:
        bits = field.compress(word)
        if bits is None:
            return None
        compact_word |= bits
        word &= ~field.native.mask
    return None if word else compact_word  # a bit that no field holds must be clear
