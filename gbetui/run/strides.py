"""Values for the integers that only take part in addresses."""

from collections.abc import Sequence

from gbetui.run.dataflow import Access
from gbetui.run.request import Sizes
from gbetui.run.terms import Kind, Term
from gbetui.run.usage import Usage

_UNKNOWN_EXTENT = 8  # of a loop, or of an index that is computed


def offset_or_stride(
    usage: Usage, scalar: int, free: Sequence[int], size: Sizes, group: Sizes
) -> int:
    """`free` lists all such parameters that are left to guess."""
    uses = usage.terms_with(scalar)
    strided = [access for access, term in uses if term.varies]
    if strided:
        return max(_strides(usage, each, free, size, group)[scalar] for each in strided)
    return max(_offset(access, term, size) for access, term in uses) * usage.unit(scalar)


def _offset(access: Access, term: Term, size: Sizes) -> int:
    """Zero, unless the kernel counts down from it, as in `a[last - i]` or `a[n - 1 - i]`."""
    subtracted = [each for each in access.address if each.scale < 0]
    counts_down = all(each.scale < 0 for each in access.address if each.varies)
    if term.scale < 0 or not counts_down or not any(each.varies for each in subtracted):
        return 0
    return size[0] if any(not each.symbols for each in subtracted) else size[0] - 1


def _strides(
    usage: Usage, access: Access, free: Sequence[int], size: Sizes, group: Sizes
) -> dict[int, int]:
    """A dense layout, in which each parameter steps over all that is declared before it."""
    varying = [term for term in access.address if term.varies]
    fixed = [term for term in varying if set(term.parameters).isdisjoint(free)]
    spans = [abs(term.scale) * _extent(term, size, group) for term in fixed]
    last = max((term.scale for term in access.address if not term.symbols), default=0)
    span = max([last + usage.alignment(access), *spans])
    strides = {}
    for scalar in free:
        terms = [term for term in varying if scalar in term.parameters]
        if not terms:
            continue
        scale = min(abs(term.scale) for term in terms)
        unit = usage.unit(scalar)
        strides[scalar] = -(-span // (scale * unit)) * unit
        span = strides[scalar] * scale * max(_extent(term, size, group) for term in terms)
    return strides


def _extent(term: Term, size: Sizes, group: Sizes) -> int:
    """How many values its varying part takes."""
    extents = {
        Kind.GLOBAL_ID: size,
        Kind.LOCAL_ID: group,
        Kind.GROUP_ID: tuple(-(-whole // part) for whole, part in zip(size, group, strict=False)),
    }
    ids = [each for each in term.factors if each.kind in extents]
    if len(ids) != 1 or term.hidden:
        return _UNKNOWN_EXTENT
    sides = extents[ids[0].kind]
    return sides[ids[0].number] if ids[0].number < len(sides) else 1
