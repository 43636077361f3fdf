"""Choices and loops for LLVM's builder. Their parts are functions that emit code."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

Emit = Callable[[], Any]


def either(builder: Any, condition: Any, then: Emit, otherwise: Emit) -> Any:
    """The value of one of the two, if they give one. Only that one is computed."""
    incoming = []
    with builder.if_else(condition) as arms:
        for arm, emit in zip(arms, (then, otherwise), strict=True):
            with arm:
                incoming.append((emit(), builder.block))
    return None if incoming[0][0] is None else _merged(builder, incoming)


def switch(builder: Any, number: Any, cases: Mapping[Any, Emit], otherwise: Any) -> Any:
    """The value of the case with that number."""
    incoming, done = [(otherwise, builder.block)], builder.append_basic_block("done")
    jump = builder.switch(number, done)
    for case, emit in cases.items():
        builder.position_at_end(builder.append_basic_block("case"))
        jump.add_case(number.type(int(case)), builder.block)
        incoming.append((emit(), builder.block))
        builder.branch(done)
    builder.position_at_end(done)
    return _merged(builder, incoming)


def repeat(builder: Any, body: Callable[..., Sequence[Any]], *values: Any) -> list[Any]:
    """A loop that runs at least once, and gives its last values.

    `body` takes the values, and gives whether to go on, followed by the next values.
    """
    entry = builder.block
    start, done = (builder.append_basic_block(name) for name in ("loop", "done"))
    builder.branch(start)
    builder.position_at_end(start)
    current = [_merged(builder, [(value, entry)]) for value in values]
    goes_on, *following = body(*current)
    for phi, value in zip(current, following, strict=True):
        phi.add_incoming(value, builder.block)
    builder.cbranch(goes_on, start, done)
    builder.position_at_end(done)
    return following


def _merged(builder: Any, incoming: list[tuple[Any, Any]]) -> Any:
    phi = builder.phi(incoming[0][0].type)
    for value, block in incoming:
        phi.add_incoming(value, block)
    return phi
