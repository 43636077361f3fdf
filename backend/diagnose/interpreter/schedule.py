"""Which block runs next when lanes wait at several: the one whose edge has the lowest rank."""

from backend.ir.function import Function

Rank = tuple[int, ...]
Ranks = dict[tuple[int, int], Rank]  # by the labels at both ends of an edge


def ranks_as_listed(function: Function) -> Ranks:
    """For blocks that are in order. A jump back is taken at once, as on Gen."""
    return {
        (block.label, target): (target, 0) if target > block.label else (block.label, 1, target)
        for block in function.blocks
        for target in block.successors
    }


def ranks_by_nesting(function: Function, last_arm_first: bool) -> Ranks:
    """For blocks in any order. All lanes finish a round of a loop before any starts the next, and
    all finish the loop before any goes on."""
    successors = {b.label: sorted(b.successors, reverse=last_arm_first) for b in function.blocks}
    order, descendants = _search(function.blocks[0].label, successors)
    position = {label: number for number, label in enumerate(order)}
    edges = [(label, target) for label in order for target in successors[label]]
    predecessors: dict[int, list[int]] = {label: [] for label in order}
    for label, target in edges:
        predecessors[target].append(label)

    loops: dict[int, Rank] = dict.fromkeys(order, ())  # the headers' positions, outermost first
    for header in order:
        below = range(position[header], position[header] + descendants[header] + 1)
        members: set[int] = set()
        pending = [latch for latch in predecessors[header] if position[latch] in below]
        while pending:
            if (label := pending.pop()) not in members and position[label] in below:
                members.add(label)
                pending += predecessors[label] if label != header else ()
        for label in members:
            loops[label] += (position[header],)
    return {
        (label, target): (
            *loops[target],
            position[target] if position[target] > position[label] else len(order),
        )
        for label, target in edges
    }


def _search(entry: int, successors: dict[int, list[int]]) -> tuple[list[int], dict[int, int]]:
    """Reverse postorder, where each block is followed at once by so many of its descendants."""
    finished: list[int] = []
    descendants: dict[int, int] = {}
    finished_before = {entry: 0}
    path = [(entry, reversed(successors[entry]))]
    while path:
        label, remaining = path[-1]
        target = next((each for each in remaining if each not in finished_before), None)
        if target is None:
            descendants[label] = len(finished) - finished_before[label]
            finished.append(path.pop()[0])
        else:
            finished_before[target] = len(finished)
            path.append((target, reversed(successors[target])))
    return finished[::-1], descendants
