"""Setting the specialization constants of a SPIR-V module, by rewriting their default values."""

import numpy as np

from backend.base.sources import SPIRV_MAGICS

_HEADER_WORDS = 5
_SPEC_ID = 1  # a decoration
_TYPE_INT = 21
_TYPE_FLOAT = 22
_TRUE = 48
_FALSE = 49
_NUMBER = 50
_DECORATE = 71


class Specialisable:
    def __init__(self, module: bytes) -> None:
        """The module has been decoded without an error."""
        order = "<" if module.startswith(SPIRV_MAGICS[0]) else ">"
        self._words: list[int] = np.frombuffer(module, f"{order}u4").tolist()
        self._places: dict[int, list[int]] = {}  # by SpecId, where its constants start
        self.sizes: dict[int, int] = {}  # in bytes, by SpecId
        spec_ids: dict[int, int] = {}
        type_sizes: dict[int, int] = {}
        position = _HEADER_WORDS
        while position < len(self._words):
            length, opcode = divmod(self._words[position], 1 << 16)
            first, second, third = [*self._words[position + 1 : position + length], 0, 0, 0][:3]
            if opcode == _DECORATE and second == _SPEC_ID:
                spec_ids[first] = third
            elif opcode in (_TYPE_INT, _TYPE_FLOAT):
                type_sizes[first] = second // 8
            elif opcode in (_TRUE, _FALSE, _NUMBER) and second in spec_ids:
                self._places.setdefault(spec_ids[second], []).append(position)
                self.sizes[spec_ids[second]] = type_sizes.get(first, 1)
            position += length

    def set(self, spec_id: int, value: bytes) -> None:
        number = int.from_bytes(value, "little")
        for position in self._places[spec_id]:
            length, opcode = divmod(self._words[position], 1 << 16)
            if opcode != _NUMBER:
                self._words[position] = length << 16 | (_TRUE if number else _FALSE)
            for index in range(length - 3):
                self._words[position + 3 + index] = number >> 32 * index & 0xFFFF_FFFF

    def module(self) -> bytes:
        return np.array(self._words, "<u4").tobytes()
