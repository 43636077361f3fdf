"""A line for each statement that has none, so that a finding can say where to look.

LLVM gives line 0 to what it merges from several lines, such as a load in both arms of an `if`.
"""

from collections.abc import Iterator, Mapping, Sequence

from backend.base.location import Location
from backend.base.provenance import Origin
from backend.frontend.llvm.metadata import Metadata
from backend.frontend.llvm.syntax import Statement


def lend_locations(
    blocks: Mapping[str, Sequence[Statement]], metadata: Metadata, fallback: Location
) -> None:
    """Each such statement gets a new origin, with `nearby` set."""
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
