"""What a TOML launch file gives one kernel: its own table, over the keys at the file's top."""

import re
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from backend.base.errors import Error
from backend.base.reading import decode_text, read_bytes
from gbetui.document.model import Unit
from gbetui.run.mistakes import LaunchError
from gbetui.run.request import Key, Request

KERNELS = "kernels"
INFERRED = "inferred"  # as a value: do not take this key from the top

_KERNEL_HEAD = re.compile(r"\b(?:__)?kernel\b[^;{]{1,4000}")
_LIKENESS = 0.75


class Entry(NamedTuple):
    request: Request = Request()
    inferred: frozenset[Key] = frozenset()


class Scope:
    """The kernels that a launch file may speak of.

    These are the program's, and those of the sources beside the file: a listing holds only one
    kernel of its source, and build options may leave some out.
    """

    def __init__(self, unit: Unit, launch_file: str) -> None:
        self._unit = unit
        self._launch_file = Path(launch_file)

    def refuse_other_kernels(self, names: Iterable[str]) -> None:
        unit = self._unit
        names = [*names]
        for name in names:
            if name == unit.name or name in unit.siblings or self._is_declared(name, r"\s*\("):
                continue
            # Only source lists all its kernels. Without it, only a likeness betrays a misspelling.
            is_alike = get_close_matches(name.lower(), [unit.name.lower()], cutoff=_LIKENESS)
            if unit.siblings or (is_alike and unit.name not in names):
                known = ", ".join(unit.siblings or [unit.name])
                message = f"no kernel is named {name!r}; {Path(unit.path).name} has {known}"
                raise LaunchError((KERNELS, name), message)

    def merged(self, top: Request, entry: Entry) -> Request:
        """An argument that no kernel has stays in, for the plan to report."""
        own = {each.name for each in self._unit.build.parameters}
        for key in entry.inferred:
            if key[0] == "arguments" and key[1] not in own:
                message = f"{self._unit.name} has no parameter {key[1]!r}"
                raise LaunchError((KERNELS, self._unit.name, *key), message)
        others = [("arguments", name) for name in top.arguments.keys() - own if self._has(name)]
        left_out = [*others, *entry.inferred, *_unfit_sizes(top, entry.request)]
        return entry.request.over(top.without(left_out))

    def _has(self, parameter: str) -> bool:
        lists = self._unit.siblings.values()
        is_sibling = any(each.name == parameter for parameters in lists for each in parameters)
        return is_sibling or self._is_declared(parameter, r"\s*[,)\[]")

    def _is_declared(self, name: str, followed_by: str) -> bool:
        return re.search(rf"\b{re.escape(name)}{followed_by}", self._kernel_heads) is not None

    @cached_property
    def _kernel_heads(self) -> str:
        own = self._launch_file.with_suffix("").with_suffix(".cl")
        heads: list[str] = []
        for path in [own] if own.is_file() else self._launch_file.parent.glob("*.cl"):
            with suppress(Error):
                heads += _KERNEL_HEAD.findall(decode_text(read_bytes(path)) or "")
        return "\n".join(heads)


def _unfit_sizes(top: Request, own: Request) -> list[Key]:
    """Sizes at the top that belong to another range than the one which the kernel has."""
    dimensions = {len(size) for size in own.sizes.values()}
    unfit = [name for name, size in top.sizes.items() if dimensions - {len(size)}]
    if top.global_size and top.local_size and own.global_size:
        pairs = zip(own.global_size, top.local_size, strict=False)
        unfit += ["local"] * any(whole % group for whole, group in pairs)
    return [(name,) for name in unfit]
