"""A launch in the words of the command line, which the app shares."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from backend.base.errors import Error

NO_FILE = "none"  # as a launch file: not even the one beside the kernel
MAX_STEP_LIMIT = 1 << 62
_OPTIONS = {"arguments": "arg", "registers": "reg", "step_limit": "step-limit"}

Key = tuple[str, ...]  # a part of a launch, as a launch file names it: ("arguments", "x")
Sizes = tuple[int, ...]


@dataclass(frozen=True)
class LaunchSpec:
    """Whatever is left out is inferred. Values are text, as `values.py` reads it."""

    global_size: Sizes | None = None
    local_size: Sizes | None = None
    offset: Sizes | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    registers: Mapping[str, str] = field(default_factory=dict)
    step_limit: int | None = None
    file: str | None = None  # a launch file, which the rest overrides; None for the usual one
    program_data: str | None = None  # a file with the program-scope variables

    def over(self, base: "LaunchSpec", file: str | None = None) -> "LaunchSpec":
        """This spec, with `base` filling its gaps."""
        return LaunchSpec(
            self.global_size or base.global_size,
            self.local_size or base.local_size,
            self.offset or base.offset,
            {**base.arguments, **self.arguments},
            {**base.registers, **self.registers},
            self.step_limit or base.step_limit,
            file,
            self.program_data or base.program_data,
        )

    def without(self, keys: Collection[Key]) -> "LaunchSpec":
        def kept(table: str, values: Mapping[str, str]) -> dict[str, str]:
            return {name: text for name, text in values.items() if (table, name) not in keys}

        return LaunchSpec(
            None if ("global",) in keys else self.global_size,
            None if ("local",) in keys else self.local_size,
            None if ("offset",) in keys else self.offset,
            kept("arguments", self.arguments),
            kept("registers", self.registers),
            None if ("step_limit",) in keys else self.step_limit,
            self.file,
            None if ("program_data",) in keys else self.program_data,
        )

    @property
    def sizes(self) -> dict[str, Sizes]:
        """Those that are given, by the name of their option."""
        sizes = {"global": self.global_size, "local": self.local_size, "offset": self.offset}
        return {name: size for name, size in sizes.items() if size}

    def parts(self) -> dict[Key, str]:
        """The text of all that is given."""
        parts: dict[Key, str] = {
            (name,): ",".join(map(str, size)) for name, size in self.sizes.items()
        }
        parts |= {("arguments", name): text for name, text in self.arguments.items()}
        parts |= {("registers", name): text for name, text in self.registers.items()}
        parts |= {("program_data",): self.program_data} if self.program_data else {}
        return parts | ({("step_limit",): str(self.step_limit)} if self.step_limit else {})

    def options(self) -> Iterator[str]:
        """Each option with its value, quoted for a shell."""
        if self.file:
            yield f"--launch {shlex.quote(self.file)}"
        for (part, *name), text in self.parts().items():
            yield f"--{_OPTIONS.get(part, part)} {shlex.quote('='.join([*name, text]))}"

    def __str__(self) -> str:
        return " ".join(self.options())


def launch_file_beside(source_path: str) -> Path:
    """`k.cl` and its listing `k.asm` share `k.launch.toml`."""
    return Path(os.path.splitext(source_path)[0] + ".launch.toml")


def is_sim_name(path: str) -> bool:
    """Whether it names a launch file in Oclgrind's format."""
    return path.lower().endswith(".sim")


def parse_sizes(name: str, text: str) -> Sizes:
    least = 0 if name == "offset" else 1
    try:
        sizes = tuple(int(part) for part in text.replace("x", ",").split(","))
    except ValueError:
        sizes = ()
    if re.search(r",0\d\d", text):
        raise ValueError(f"write {text!r} without a thousands comma: commas part the dimensions")
    if not 1 <= len(sizes) <= 3 or min(sizes) < least:
        raise ValueError(f"{text!r} is not one to three whole numbers from {least} up")
    return sizes


class LaunchError(Error):
    """A form marks the field of `key`, and a launch file names its line."""

    def __init__(self, key: Key, message: str) -> None:
        super().__init__(message)
        self.key = key
