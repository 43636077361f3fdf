"""What the launch form changed, on top of a launch file that others may save meanwhile.

Parts that the form left alone stay the file's. Where both changed a part, the later change holds.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from backend.base.errors import Error
from gbetui.document.model import Unit
from gbetui.run.launch_files.reading import saved_launch
from gbetui.run.spec import NO_FILE, Key, LaunchSpec, parse_sizes

Parts = Mapping[Key, str]  # as `LaunchSpec.parts` gives them


class _Change(NamedTuple):
    old: str  # in the file, when the change was made. Empty stands for a part that is left out
    new: str


class LaunchEdits:
    def __init__(self, unit: Unit, file: str | None, shown: Parts, wanted: Parts) -> None:
        """`shown` is what the file gave when the form opened, and `wanted` what the form holds."""
        self.unit = unit  # the latest build, against whose parameters the file is read
        self._file = file
        now = file_parts(unit, file)
        self._changes = {
            key: _Change(now.get(key, ""), wanted.get(key, ""))
            for key in differing_keys(shown, wanted)
        }

    def spec(self) -> LaunchSpec:
        """It reads the file again. A mistake there is left for the run to report."""
        try:
            saved = saved_launch(self.unit, self._file).spec
        except Error:
            return LaunchSpec(file=self._file)
        parts = saved.parts()
        self._changes = {
            key: change for key, change in self._changes.items() if parts.get(key, "") == change.old
        }
        edited = {key: change.new for key, change in self._changes.items()}
        if all(edited.values()):
            return _with_parts(LaunchSpec(file=self._file), edited)
        # A spec can only add to its file, so one that takes a part away stands alone.
        return _with_parts(replace(saved, file=NO_FILE), {**parts, **edited})


def file_parts(unit: Unit, file: str | None) -> Parts:
    return saved_launch(unit, file).spec.parts()


def whole_spec(unit: Unit, spec: LaunchSpec) -> LaunchSpec:
    """With what its launch file adds."""
    return spec.over(saved_launch(unit, spec.file).spec, file=NO_FILE)


def differing_keys(first: Parts, second: Parts) -> list[Key]:
    return [key for key in {**first, **second} if first.get(key) != second.get(key)]


def _with_parts(spec: LaunchSpec, parts: Parts) -> LaunchSpec:
    given = {key: text for key, text in parts.items() if text}
    sizes = {
        name: parse_sizes(name, given[name,])
        for name in ("global", "local", "offset")
        if (name,) in given
    }
    return replace(
        spec,
        global_size=sizes.get("global"),
        local_size=sizes.get("local"),
        offset=sizes.get("offset"),
        arguments={key[1]: text for key, text in given.items() if key[0] == "arguments"},
        registers={key[1]: text for key, text in given.items() if key[0] == "registers"},
        step_limit=int(given["step_limit",]) if ("step_limit",) in given else None,
    )
