"""What the SPIR-V that Intel's compiler stores beside its code says about a kernel's source."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence

from backend.encode.containers.elf import ElfFile

_SECTION_TYPE = 0xFF000009
_MAGIC = b"\x03\x02\x23\x07"
_HEADER_WORDS = 5
_WORK_GROUP_SCOPE = 2

_NAME = 5
_ENTRY_POINT = 15
_CONSTANT = 43
_FUNCTION = 54
_FUNCTION_CALL = 57
_CONTROL_BARRIER = 224


def kernels_without_sub_group_barrier(file: ElfFile) -> set[str]:
    """The driver runs a binary without its SPIR-V, so a missing or damaged one just names none."""
    data = next((each.data for each in file.sections if each.type == _SECTION_TYPE), b"")
    if not data.startswith(_MAGIC):
        return set()
    try:
        return _without_barrier(struct.unpack_from(f"<{len(data) // 4}I", data))
    except ValueError:
        return set()


def _without_barrier(words: Sequence[int]) -> set[str]:
    kernels: dict[int, str] = {}
    constants: dict[int, int] = {}
    callers: defaultdict[int, list[int]] = defaultdict(list)
    waiting = []  # functions that have such a barrier
    function = 0
    for opcode, operands in _instructions(words):
        if opcode == _ENTRY_POINT:
            _, entry, *name = operands
            kernels[entry] = _text(name)
        elif opcode == _NAME:
            named, *name = operands
            if "sub_group_barrier" in _text(name):  # a builtin that stayed a call
                waiting.append(named)
        elif opcode == _CONSTANT:
            _, constant, value, *_ = operands
            constants[constant] = value
        elif opcode == _FUNCTION:
            _, function, *_ = operands
        elif opcode == _FUNCTION_CALL:
            _, _, callee, *_ = operands
            callers[callee].append(function)
        elif opcode == _CONTROL_BARRIER:
            scope, *_ = operands
            if constants.get(scope) != _WORK_GROUP_SCOPE:
                waiting.append(function)
    while waiting:
        function = waiting.pop()
        kernels.pop(function, None)
        waiting += callers.pop(function, [])
    return set(kernels.values())


def _instructions(words: Sequence[int]) -> Iterator[tuple[int, Sequence[int]]]:
    start = _HEADER_WORDS
    while start < len(words):
        length, opcode = divmod(words[start], 1 << 16)
        if not 0 < length <= len(words) - start:
            raise ValueError("an instruction does not fit")
        yield opcode, words[start + 1 : start + length]
        start += length


def _text(words: Sequence[int]) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")
