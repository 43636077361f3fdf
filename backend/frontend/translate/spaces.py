"""Which address spaces a pointer may point into.

A generic pointer has the same bits as the pointer that it was made from, so casts are free. One
kind of message reaches global and private memory. Only local memory needs another, and a local
pointer is known by the tag in its top word.
"""

import re
from collections.abc import Mapping
from functools import cached_property

from backend.frontend.llvm import types
from backend.frontend.llvm.syntax import Definition, Operand, Statement
from backend.frontend.translate.emitter import Emitter
from backend.ir.instruction import Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Value

# No address of the GPU has this top word, and no other tag of a build for checks does.
_LOCAL_TAG = 2
# A local pointer is its offset plus this. An offset below zero leaves the tag as it is.
LOCAL_BASE = _LOCAL_TAG << 48 | 1 << 32

NAMED_SPACES = {0: Space.PRIVATE, 1: Space.GLOBAL, 2: Space.CONSTANT, 3: Space.LOCAL}
_CASTS = {
    Space.PRIVATE: re.compile(r"addrspacecast \(?(<\d+ x )?ptr(?! addrspace)"),
    Space.LOCAL: re.compile(r"addrspacecast \(?(<\d+ x )?ptr addrspace\(3\)"),
}
_FROM_INTEGER = re.compile(r"inttoptr .* to (<\d+ x )?ptr addrspace\(4\)")
_POINTER_OPERANDS = {
    "getelementptr": slice(1),
    "addrspacecast": slice(1),
    "bitcast": slice(1),
    "freeze": slice(1),
    "select": slice(1, None),
    "phi": slice(None),
}

Spaces = frozenset[Space]


class SpaceTracer:
    """Follows one function's generic pointers back to the pointers that they were made from."""

    def __init__(
        self,
        function: Definition,
        writers: Mapping[str, Statement],
        arguments: Mapping[str, Spaces],
    ) -> None:
        self._function = function
        self._writers = writers
        self._arguments = arguments

    def spaces_of(self, pointer: Operand) -> Spaces:
        """Empty for a generic null pointer."""
        spaces: set[Space] = set()
        pending = [pointer]
        seen = set()
        while pending:
            type, value = pending.pop()
            if isinstance(type, types.Pointer) and type.space in NAMED_SPACES:
                spaces.add(NAMED_SPACES[type.space])
            elif isinstance(value, str) and value in self._arguments:
                spaces |= self._arguments[value]
            elif value != 0 and value not in seen:
                seen.add(value)
                writer = self._writers.get(value) if isinstance(value, str) else value
                if isinstance(writer, Statement) and writer.opcode in _POINTER_OPERANDS:
                    pending += writer.operands[_POINTER_OPERANDS[writer.opcode]]
                else:
                    spaces |= self._possible_spaces
        return frozenset(spaces)

    @cached_property
    def _possible_spaces(self) -> Spaces:
        """Of a pointer that was loaded. Only this kernel can have made a local or private one."""
        lines = [s.text for s in self._function.statements()]
        text = "\n".join(lines)
        spaces = {space for space, cast in _CASTS.items() if cast.search(text)}
        if _FROM_INTEGER.search(text):
            spaces.add(Space.PRIVATE)
            if "addrspace(3)" in text:
                spaces.add(Space.LOCAL)
        return frozenset(spaces.union({Space.GLOBAL}, *self._arguments.values()))


def is_local(b: Emitter, pointer: Value) -> Value:
    _, high = b.split(pointer, Family.DWORD)
    _, tag = b.split(high, Family.WORD)
    return b.op(Opcode.EQ, Type.UINT16, tag, _LOCAL_TAG)
