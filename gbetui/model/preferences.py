"""What the app remembers between starts: the theme, the layout and the recent files."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from backend.base.errors import Error
from backend.base.files import write_atomically
from gbetui.document.settings import Stage
from gbetui.model.sheet import Inspector
from gbetui.model.workspace import PaneLayout

FILE_VARIABLE = "GBETUI_PREFERENCES"
FORMAT_VERSION = 1
_MAX_BYTES = 100_000
_MAX_RECENT = 10
_STAGES = {stage.name: stage for stage in Stage}
# The others answer one question, or show a run, which the next start does not have.
_LASTING = (Inspector.TRAIL, Inspector.REGIONS, Inspector.REGISTERS, Inspector.BITS)
_INSPECTORS = {each.name: each for each in _LASTING}

_Named = TypeVar("_Named")


def users_file() -> Path:
    usual = platformdirs.user_config_path("gbetui") / "preferences.json"
    return Path(os.environ.get(FILE_VARIABLE) or usual)


class Preferences:
    """With no path, nothing is stored. A file that cannot be read or written is done without."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._values = self._read() or {}

    @property
    def theme(self) -> str:
        return "light" if self._values.get("theme") == "light" else "dark"

    def remember_theme(self, theme: str) -> None:
        self._store("theme", theme)

    @property
    def recent_files(self) -> list[str]:
        """Those that still exist, the latest first."""
        return [path for path in _texts(self._values.get("recent")) if os.path.isfile(path)]

    def remember_file(self, path: str) -> None:
        self._values["recent"] = (self._read() or self._values).get("recent")
        paths = dict.fromkeys([os.path.abspath(path), *self.recent_files])
        self._store("recent", [*paths][:_MAX_RECENT])

    @property
    def layout(self) -> PaneLayout:
        stored = self._values.get("layout")
        stored = stored if isinstance(stored, dict) else {}
        layout = PaneLayout()
        layout.pinned = {*_named(stored.get("pinned"), _STAGES)}
        layout.hidden = {*_named(stored.get("hidden"), _STAGES)}
        layout.chosen = next(iter(_named([stored.get("stage")], _STAGES)), layout.chosen)
        layout.inspector = next(iter(_named([stored.get("inspector")], _INSPECTORS)), None)
        return layout

    def remember_layout(self, layout: PaneLayout) -> None:
        if _described(layout) != _described(self.layout):
            self._store("layout", _described(layout))

    def _read(self) -> dict[str, Any] | None:
        if self._path is None or not os.path.isfile(self._path):
            return None
        try:
            with self._path.open("rb") as file:
                values = json.loads(file.read(_MAX_BYTES))
        except (OSError, ValueError, RecursionError):
            return None
        if not isinstance(values, dict) or values.get("version") != FORMAT_VERSION:
            self._path = None  # it is another version's, or another program's
            return None
        return values

    def _store(self, name: str, value: object) -> None:
        """What another gbetui has stored meanwhile under other names stays."""
        if self._values.get(name) == value:
            return
        self._values[name] = value
        values = {"version": FORMAT_VERSION, **(self._read() or self._values), name: value}
        if self._path:
            with suppress(OSError, Error):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._path, f"{json.dumps(values, indent=2)}\n".encode())


def _described(layout: PaneLayout) -> dict[str, object]:
    inspector = layout.inspector
    return {
        "stage": layout.chosen.name,
        "pinned": sorted(stage.name for stage in layout.pinned),
        "hidden": sorted(stage.name for stage in layout.hidden),
        "inspector": inspector.name if inspector and inspector in _LASTING else None,
    }


def _texts(stored: object) -> list[str]:
    return [each for each in stored if isinstance(each, str)] if isinstance(stored, list) else []


def _named(stored: object, by_name: Mapping[str, _Named]) -> list[_Named]:
    return [by_name[name] for name in _texts(stored) if name in by_name]
