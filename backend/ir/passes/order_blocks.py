"""Put the blocks in the order in which a thread runs them.

Afterwards every edge leads forward, but for one edge a loop: from its last block, the latch, to
its first. So all lanes finish a round of a loop before any starts the next, and they meet again
at a barrier. The block that returns comes last. Irreducible loops need nothing special.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from backend.base.provenance import derive
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Type
from backend.ir.values import Constant

Graph = dict[int, list[Instruction]]


def order_blocks(function: Function) -> Function:
    """Lays the blocks out in the order in which a thread runs them.

    Needs SSA. Afterwards it is ordered: labels are positions, only a loop's latch jumps back, and
    no block but the last is unreachable.
    """
    graph = {block.label: _with_plain_branch(block) for block in function.blocks}
    entry = function.blocks[0].label
    _drop_unreachable(graph, entry)
    _merge_chains(graph)
    exit = next(label for label, body in graph.items() if body[-1].opcode is Opcode.RET)
    order = [*_nested_order(function, graph, entry, set(graph) - {exit}), exit]
    positions = {label: position for position, label in enumerate(order)}
    blocks = (
        Block(positions[label], tuple(relabelled(i, positions) for i in graph[label]))
        for label in order
    )
    return function.with_blocks(tuple(blocks))


def relabelled(instruction: Instruction, names: dict[int, int]) -> Instruction:
    if not instruction.labels:
        return instruction
    labels = tuple(names.get(label, label) for label in instruction.labels)
    return instruction if labels == instruction.labels else replace(instruction, labels=labels)


def _with_plain_branch(block: Block) -> list[Instruction]:
    """The block's instructions, without a condition that decides nothing."""
    *body, branch = block.instructions
    match branch.sources, branch.labels:
        case (Constant(bits=bits),), (if_true, if_false):
            branch = replace(branch, sources=(), labels=(if_true if bits else if_false,))
        case _, (if_true, if_false) if if_true == if_false:
            branch = replace(branch, sources=(), labels=(if_true,))
    return [*body, branch]


def _drop_unreachable(graph: Graph, entry: int) -> None:
    reached = {entry}
    pending = [entry]
    while pending:
        fresh = set(graph[pending.pop()][-1].labels) - reached
        reached |= fresh
        pending += fresh
    for label in set(graph) - reached:
        last = graph.pop(label)[-1]
        if last.opcode is Opcode.RET:  # even an endless loop is followed by an end
            graph[label] = [last]
    for label, body in graph.items():
        for index, phi in enumerate(body):
            if phi.opcode is Opcode.PHI:
                pairs = phi.incoming.items()
                kept = {s: v for s, v in pairs if s in reached and label in graph[s][-1].labels}
                body[index] = phi if len(kept) == len(phi.labels) else phi.with_incoming(kept)


def _merge_chains(graph: Graph) -> None:
    """Join each block to its only predecessor, if that has no other successor."""
    entries = Counter(successor for body in graph.values() for successor in body[-1].labels)
    for label in list(graph):
        body = graph.get(label, [])
        while body and len(targets := body[-1].labels) == 1 and entries[targets[0]] == 1:
            body[-1:] = [
                replace(i, opcode=Opcode.MOV, labels=()) if i.opcode is Opcode.PHI else i
                for i in graph.pop(targets[0])
            ]
            for successor in body[-1].labels:
                graph[successor][:] = [
                    relabelled(i, {targets[0]: label}) if i.opcode is Opcode.PHI else i
                    for i in graph[successor]
                ]


@dataclass
class _Cycle:
    """Blocks that can all reach each other. `header` is where the search first came in."""

    header: int
    members: set[int]


def _nested_order(function: Function, graph: Graph, entry: int, members: set[int]) -> list[int]:
    order: list[int] = []
    pending = _components(graph, _Cycle(entry, members)) if members else []
    while pending:
        part = pending.pop()
        if isinstance(part, int):
            order.append(part)
            continue
        inner = _components(graph, part)
        latches = sorted(label for label in part.members if part.header in graph[label][-1].labels)
        if latches != inner[:1]:
            inner.insert(0, _add_latch(function, graph, part.header, latches))
        pending += inner
    return order


def _components(graph: Graph, region: _Cycle) -> list[int | _Cycle]:
    """Tarjan's strongly connected components, last first, ignoring edges into the header."""

    def successors(label: int) -> list[int]:
        targets = graph[label][-1].labels
        return [s for s in targets if s in region.members and s != region.header]

    def visit(label: int) -> None:
        lowest[label] = numbers[label] = len(numbers)
        unassigned.append(label)
        # The successor searched last comes first, which keeps the order of the source.
        path.append((label, iter(sorted(successors(label), reverse=True))))

    numbers: dict[int, int] = {}
    lowest: dict[int, int] = {}  # only of the unassigned
    unassigned: list[int] = []
    path: list[tuple[int, Iterator[int]]] = []
    found: list[int | _Cycle] = []
    visit(region.header)
    while path:
        label, remaining = path[-1]
        successor = next(remaining, None)
        if successor is not None and successor not in numbers:
            visit(successor)
        elif successor is not None:
            lowest[label] = min(lowest[label], lowest.get(successor, lowest[label]))
        elif lowest[label] < numbers[label]:
            path.pop()
            lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[label])
        else:
            path.pop()
            members: set[int] = set()
            while label not in members:
                members.add(unassigned[-1])
                del lowest[unassigned.pop()]
            is_cycle = len(members) > 1 or label in successors(label)
            found.append(_Cycle(label, members) if is_cycle else label)
    return found


def _add_latch(function: Function, graph: Graph, header: int, latches: list[int]) -> int:
    """Lead all jumps back to the header through one new block."""
    label = max(graph) + 1
    origin = derive("single_latch", *(graph[latch][-1].origin for latch in latches))
    for latch in latches:
        graph[latch][-1] = relabelled(graph[latch][-1], {header: label})
    body = []
    for index, phi in enumerate(graph[header]):
        if phi.opcode is Opcode.PHI:
            incoming = phi.incoming
            merged = function.new_register(phi.dst.family)
            made = replace(phi, dsts=(merged,), origin=derive("single_latch", phi.origin))
            body.append(made.with_incoming({latch: incoming.pop(latch) for latch in latches}))
            graph[header][index] = phi.with_incoming(incoming | {label: merged})
    graph[label] = [*body, Instruction(Opcode.BRA, Type.BOOL, (), (), origin, labels=(header,))]
    return label
