"""Memory orders: the fences around an atomic operation, and what the check for races is told."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from backend.base.marks import (
    GLOBAL_MEM_FENCE,
    LOCAL_MEM_FENCE,
    Mark,
    Order,
    Purpose,
    Scope,
    order_mark,
)
from backend.frontend.llvm.syntax import Statement
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.handles import IMAGE_MEM_FENCE
from backend.frontend.translate.probes import Probes
from backend.ir.instruction import Space, Sync
from backend.ir.types import Type
from backend.ir.values import Constant, Value, constant

Result = TypeVar("Result")

_BOTH = Order.ACQUIRES | Order.RELEASES
_STRONGEST = _BOTH | Order.IS_SEQUENTIAL
# By the numbers of `memory_order` and `memory_scope`, and by LLVM's names.
_ORDERS: dict[int | str, Order] = {
    **dict.fromkeys((0, "unordered", "monotonic"), Order(0)),
    **dict.fromkeys((1, 2, "acquire"), Order.ACQUIRES),
    **dict.fromkeys((3, "release"), Order.RELEASES),
    **dict.fromkeys((4, "acq_rel"), _BOTH),
}
_SCOPES: dict[int | str, Scope] = {
    **dict.fromkeys((0, "singlethread"), Scope.WORK_ITEM),
    **dict.fromkeys((4, "subgroup"), Scope.SUB_GROUP),
    **dict.fromkeys((1, "workgroup"), Scope.WORK_GROUP),
}
_LLVM_ORDER = r"(unordered|monotonic|acquire|release|acq_rel|seq_cst)"
_LLVM_ORDERING = re.compile(rf' (?:syncscope\("(.*)"\) )?{_LLVM_ORDER}(?: {_LLVM_ORDER})?(?:,|$)')
_FLAGS = {Space.GLOBAL: GLOBAL_MEM_FENCE, Space.LOCAL: LOCAL_MEM_FENCE}


class Ordering(NamedTuple):
    order: Order
    scope: Scope

    def without(self, order: Order) -> "Ordering":
        return Ordering(self.order & ~order, self.scope)

    @property
    def as_load(self) -> "Ordering":
        return self.without(Order.RELEASES)

    @property
    def as_store(self) -> "Ordering":
        return Ordering(self.order & ~Order.ACQUIRES | Order.IS_STORE, self.scope)


def _ordering(scope: int | str, order: int | str, on_failure: int | str | None) -> Ordering:
    flags = _ORDERS.get(order, _STRONGEST)
    if on_failure is not None and Order.ACQUIRES in _ORDERS.get(on_failure, _STRONGEST):
        flags |= Order.ACQUIRES | Order.ACQUIRES_ON_FAILURE
    return Ordering(flags, _SCOPES.get(scope, Scope.DEVICE))


def ordering_of_call(arguments: Iterable[Value], order_count: int) -> Ordering:
    """From a builtin's orders, then its scope. What is left out or not constant is strongest."""
    numbers = [each.bits if isinstance(each, Constant) else "" for each in arguments]
    first, second, third = (*numbers, "", "", "")[:3]
    return _ordering(third, first, second) if order_count == 2 else _ordering(second, first, None)


def ordering_of_statement(s: Statement) -> Ordering:
    found = _LLVM_ORDERING.search(s.text)
    return _ordering(found[1], found[2], found[3]) if found else _ordering("", "", None)


def sync_for(flags: Value) -> Sync:
    """The fences for the memories that a barrier's flags name."""
    bits = flags.bits if isinstance(flags, Constant) else -1
    sync = Sync.GLOBAL_FENCE if bits & GLOBAL_MEM_FENCE else Sync(0)
    sync |= Sync.IMAGE_FENCE if bits & IMAGE_MEM_FENCE else Sync(0)
    return sync | Sync.LOCAL_FENCE if bits & LOCAL_MEM_FENCE else sync


def fence(b: Emitter, probes: Probes | None, flags: Value, ordering: Ordering) -> None:
    has_images = b.handles.reads_what_it_writes and Sync.IMAGE_FENCE in sync_for(flags)
    if has_images and ordering.scope is Scope.WORK_ITEM:
        with b.marking(Mark(Purpose.SYNC) if probes else None):  # it orders nothing for others
            b.synchronise(Sync.IMAGE_FENCE)
    if not ordering.order or ordering.scope is Scope.WORK_ITEM:
        return
    if probes:
        probes.synchronise(sync_for(flags), flags, order_mark(Purpose.FENCE, *ordering))
    else:
        b.synchronise(sync_for(flags))


def in_order(
    b: Emitter,
    probes: Probes | None,
    spaces: Iterable[Space],
    ordering: Ordering,
    access: Callable[[], Result],
) -> Result:
    """Makes an atomic access between its fences. It orders only the memory that it lies in."""
    order = Order(0) if ordering.scope is Scope.WORK_ITEM else ordering.order
    flags = constant(sum(_FLAGS.get(space, 0) for space in spaces), Type.INT32)

    def fence_if(wanted: Order) -> None:
        if order & wanted and flags.bits:
            with b.marking(Mark(Purpose.SYNC) if probes else None):
                b.synchronise(sync_for(flags))

    fence_if(Order.RELEASES | Order.IS_SEQUENTIAL)
    with b.marking(order_mark(Purpose.ORDERED, order, ordering.scope) if probes else None):
        result = access()
    fence_if(Order.ACQUIRES)
    return result
