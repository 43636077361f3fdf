"""The control-flow graph of the GBE IR that selection reads, as data and as a drawing."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from backend.base.wording import counted
from backend.ir.analysis.divergence import divergence_of
from backend.ir.function import Function
from gbetui.base.text import describe_numbers
from gbetui.model.spans import Span, Spans

MAX_ARCS = 8  # side by side. Every branch also names its targets
ROWS_PER_BLOCK = 2

_UP = 1
_DOWN = 2
_LEFT = 4
_RIGHT = 8
_STROKES = " │││─╯╮┤─╰╭├─┴┬┼"  # by the sum of the directions that a cell joins


class GraphNode(NamedTuple):
    block: int
    lines: list[int]  # of the source
    instructions: int
    successors: tuple[int, ...]
    is_divergent: bool  # lanes may disagree at its branch
    waiting_from: list[int]  # the blocks whose branches park lanes here
    loop_end: int | None  # if a loop starts here, its last block


def nodes_of(function: Function) -> list[GraphNode]:
    divergence = divergence_of(function)
    parked = dict[int, list[int]]()
    for source, target in sorted(divergence.parking_edges):
        parked.setdefault(target, []).append(source)
    nodes = []
    for block, loop in zip(function.blocks, divergence.loops, strict=True):
        places = (each.origin.location for each in block.instructions)
        own_file = function.location and function.location.file
        nodes.append(
            GraphNode(
                block.label,
                sorted({place.line for place in places if place and place.file == own_file}),
                len(block.instructions),
                block.successors,
                block.label in divergence.divergent_branches,
                parked.get(block.label, []),
                loop.latch if loop and loop.header == block.label else None,
            )
        )
    return nodes


def drawing(nodes: Sequence[GraphNode]) -> list[Spans]:
    """Two rows a block: its entry and its branch. Jumps run down the left side."""
    texts = [row for node in nodes for row in (_entry(node), _exit(node))]
    return [[Span(arcs, "muted"), *text] for arcs, text in zip(_arcs(nodes), texts, strict=True)]


def _entry(node: GraphNode) -> Spans:
    lines = describe_numbers(node.lines, ", ")
    place = f"{'lines' if len(node.lines) > 1 else 'line'} {lines} · " if lines else ""
    spans = [Span(f"${node.block}", "label bold")]
    if node.waiting_from:
        names = ", ".join(f"${block}" for block in node.waiting_from)
        spans.append(Span(f" ● join: lanes parked by {names} wake", "good"))
    if node.loop_end is not None:
        spans.append(Span(f" ↻ loop to ${node.loop_end}", "accent"))
    return [*spans, Span(f"  {place}{counted(node.instructions, 'instruction')}", "muted")]


def _exit(node: GraphNode) -> Spans:
    targets = " or ".join(f"${block}" for block in node.successors)
    if node.is_divergent:
        return [Span(f"  ◆ divergent branch to {targets}", "warning bold")]
    if len(node.successors) > 1:
        return [Span(f"  ◇ uniform branch to {targets}")]
    return [Span(f"  → {targets}" if targets else "  end of the thread")]


def _arcs(nodes: Sequence[GraphNode]) -> list[str]:
    """All jumps to one block, from one side, share an arc. Short arcs lie nearest."""
    ends: dict[tuple[int, bool], list[int]] = {}
    for node in nodes:
        for target in set(node.successors) - {node.block + 1}:
            rows = ends.setdefault((target, target > node.block), [ROWS_PER_BLOCK * target])
            rows.append(ROWS_PER_BLOCK * node.block + 1)
    cells = [[0] * MAX_ARCS for _ in range(ROWS_PER_BLOCK * len(nodes))]  # from the right
    entered = set()
    width = 0
    for rows in sorted(ends.values(), key=lambda rows: max(rows) - min(rows)):
        span = cells[min(rows) : max(rows) + 1]
        free = (n for n in range(MAX_ARCS) if not any(row[n] & (_UP | _DOWN) for row in span))
        if (column := next(free, None)) is None:
            continue
        width = max(width, column + 1)
        entered.add(rows[0])
        for upper, lower in pairwise(span):
            upper[column] |= _DOWN
            lower[column] |= _UP
        for row in rows:
            cells[row][:column] = [cell | _LEFT | _RIGHT for cell in cells[row][:column]]
            cells[row][column] |= _RIGHT
    return [
        "".join(_STROKES[cell] for cell in reversed(row[:width]))
        + ("▸" if number in entered else "─" if row[0] & _RIGHT else " ")
        for number, row in enumerate(cells)
    ]
