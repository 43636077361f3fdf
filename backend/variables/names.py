"""The source's names for virtual registers, such as `acc[3][1]` for `%262`.

A name says which variable a register serves at some time. `table.py` says what it holds, and when.
"""

import itertools
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache

from backend.abi.signature import Member
from backend.build import KernelBuild
from backend.frontend.llvm.source_types import members_of
from backend.frontend.llvm.tokens import plain_name
from backend.frontend.translate.datum import leaves_of
from backend.frontend.versions import is_companion
from backend.ir.function import Function
from backend.ir.values import Register, Value
from backend.isa.regions import bytes_from
from backend.select.selection import Selection
from backend.variables.bindings import parse_record
from backend.variables.debug_info import DebugInfo, debug_info

_MAX_MEMBERS = 256
_MAX_NAMES = 4  # of the parts of one register


def register_parts(build: KernelBuild) -> dict[str, dict[frozenset[int], str]]:
    """By the name of each virtual register that holds source variables, their bytes there in order.

    The first call for a file runs clang again.
    """
    selection = build.selection
    if not (build.translation and selection):
        return {}
    parts: dict[str, dict[frozenset[int], dict[str, None]]] = {}
    for value, name in _in_halves(selection.function, _named_values(debug_info(build))):
        if register := _final_register(selection, value):
            slice = selection.slices[register]
            if slice.register.fixed_address is None:  # the payload has names of its own
                lanes = range(selection.slices.lanes(register))
                starts = [slice.offset + slice.pitch * lane for lane in lanes]
                span = bytes_from(starts, max(register.family.size, 1))
                parts.setdefault(slice.register.name, {}).setdefault(span, {})[name] = None
    return {
        register: {span: _in_turn([*names[span]]) for span in sorted(names, key=min)}
        for register, names in parts.items()
    }


def _named_values(info: DebugInfo) -> Iterator[tuple[Value, str]]:
    """Each value that a debug record gives to a variable, with the name of its part of that."""
    module = info.module
    metadata = module.metadata

    @cache
    def members(variable: str) -> list[Member]:
        found = members_of(metadata, metadata.fields(variable).get("type", ""))
        return sorted(itertools.islice(found, _MAX_MEMBERS), key=lambda member: member.offset)

    lines = (line for each in info.kernel.statements() for line in each.debug_records)
    for instance, record in filter(None, (parse_record(module, line) for line in lines)):
        if record.is_address or record.expression or len(record.operands) != 1:
            continue
        datum = info.datum(record.operands[0])
        name = plain_name(metadata.fields(instance.variable).get("name", '""'))
        if datum and not is_companion(metadata, instance.variable):
            for leaf, value in zip(leaves_of(datum.type), datum.leaves, strict=True):
                offset = (record.bits.start + leaf.offset) // 8
                yield value, name + _path_at(members(instance.variable), offset)


def _path_at(members: list[Member], offset: int) -> str:
    before = bisect_right(members, offset, key=lambda member: member.offset)
    member = members[before - 1] if before else None
    if member is None or offset not in member.starts:
        return ""
    return member.path_of(member.starts.index(offset))


def _in_halves(
    function: Function, named: Iterable[tuple[Value, str]]
) -> Iterator[tuple[Value, str]]:
    """The values, and the halves of those that were split."""
    for value, name in named:
        yield value, name
        whole = _stand_in(function, value)
        if isinstance(whole, Register) and whole in function.halves:
            low, high = function.halves[whole]
            yield low, f"{name}.lo"
            yield high, f"{name}.hi"


def _stand_in(function: Function, value: Value) -> Value:
    """A pass may have put another value in its place, or a narrower one."""
    for table in function.stand_ins:
        while isinstance(value, Register) and value in table:
            value = table[value]
    return value


def _final_register(selection: Selection, value: Value) -> Register | None:
    value = _stand_in(selection.function, value)
    register = selection.function.merged_names.get(value) if isinstance(value, Register) else None
    return None if register is None or selection.slices.is_view(register) else register


def _in_turn(names: list[str]) -> str:
    """The variables that one place serves, one after another or as copies of each other."""
    return "/".join(names if len(names) <= _MAX_NAMES else [*names[: _MAX_NAMES - 1], "…"])


def joined_names(parts: Iterable[str]) -> str:
    """`v.x` and `v.y` make `v.xy`."""
    names = [*dict.fromkeys(parts)]
    stems = {name[:-1] for name in names}
    if len(stems) == 1 and all(name[-2:] in (".x", ".y", ".z", ".w") for name in names):
        return stems.pop() + "".join(name[-1] for name in names)
    return ", ".join(names) if len(names) <= _MAX_NAMES else f"{names[0]} to {names[-1]}"
