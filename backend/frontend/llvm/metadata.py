"""Metadata nodes: source locations, and what clang records about a kernel's parameters."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from backend.base.errors import Location
from backend.base.provenance import Origin
from backend.frontend.llvm.syntax import Statement
from backend.frontend.llvm.tokens import plain_name

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]+)')
_ITEM = re.compile(r'!"[^"]*"|!\d+|null|(?<= )-?\d+')


class Metadata:
    def __init__(self, nodes: dict[str, str], rename_file: Callable[[str], str]) -> None:
        self._nodes = nodes
        self._rename_file = rename_file
        self._files: dict[str, str] = {}  # by scope
        self._locations: dict[str, Location | None] = {}

    def text(self, node: str) -> str:
        return self._nodes.get(node, "")

    def fields(self, node: str) -> dict[str, str]:
        return dict(_FIELD.findall(self.text(node)))

    def items(self, node: str) -> list[str]:
        """The strings, numbers and nodes of a tuple."""
        found = _ITEM.findall(self.text(node))
        return [plain_name(item) if item.endswith('"') else item for item in found]

    def location(self, node: str) -> Location | None:
        """A DILocation's or DISubprogram's place. LLVM gives line 0 to code that it merged."""
        if node not in self._locations:
            fields = self.fields(node)
            line = int(fields.get("line", 0))
            column = int(fields.get("column", 0))
            file = self._file(node if "file" in fields else fields.get("scope", ""))
            self._locations[node] = Location(file, line, column) if line and file else None
        return self._locations[node]

    def _file(self, scope: str) -> str:
        if scope not in self._files:
            name = self.fields(self.fields(scope).get("file", "")).get("filename")
            self._files[scope] = self._rename_file(plain_name(name)) if name else ""
        return self._files[scope]

    def parameter_type(self, subprogram: str, parameter: int) -> str:
        """The type's node, if known."""
        function_type = self.fields(subprogram).get("type", "")
        signature = self.items(self.fields(function_type).get("types", ""))
        return signature[parameter + 1] if parameter + 1 < len(signature) else ""

    def pointee(self, subprogram: str, parameter: int) -> str:
        """The type's node, if known. Only debug information still says what a pointer points to."""
        node = self.parameter_type(subprogram, parameter)
        is_behind_pointer = False
        while fields := self.fields(node):
            if is_behind_pointer and "size" in fields:
                return node
            is_behind_pointer |= fields.get("tag") == "DW_TAG_pointer_type"
            node = fields.get("baseType", "")
        return ""


def lend_locations(
    blocks: Mapping[str, Sequence[Statement]], metadata: Metadata, fallback: Location
) -> None:
    """Gives each statement that has no line a new origin with a `nearby` one, for findings. LLVM
    gives line 0 to what it merges from several lines, such as a load in both arms of an `if`.
    """
    statements = [statement for block in blocks.values() for statement in block]
    users: dict[str, Location] = {}  # by value, the first statement with a line that depends on it
    for statement in reversed(statements):
        location = statement.origin.location or users.get(statement.result)
        for _, value in statement.operands:
            if location and isinstance(value, str) and statement.opcode != "phi":
                users[value] = location

    latest = fallback
    for statement in statements:
        if statement.origin.location:
            latest = statement.origin.location
        else:
            choices = users.get(statement.result), *_enclosing_block(statement, metadata), latest
            statement.origin = Origin("llvm", nearby=next(filter(None, choices)))


def _enclosing_block(statement: Statement, metadata: Metadata) -> Iterator[Location | None]:
    """The `if`, loop or braces that hold all the merged statements."""
    scope = metadata.fields(statement.debug_location).get("scope", "")
    if "DILexicalBlock(" in metadata.text(scope):
        yield metadata.location(scope)
