"""A launch in the words of the command line, which the app shares."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import click

NO_FILE = "none"  # as a launch file: not even the one beside the kernel
MAX_STEP_LIMIT = 1 << 62

Key = tuple[str, ...]  # a part of a launch, as a launch file names it: ("arguments", "x")
Sizes = tuple[int, ...]
Command = TypeVar("Command", bound=Callable[..., Any])


@dataclass(frozen=True)
class Request:
    """Whatever is left out is inferred. Values are text, as `values.py` reads it."""

    global_size: Sizes | None = None
    local_size: Sizes | None = None
    offset: Sizes | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    registers: Mapping[str, str] = field(default_factory=dict)
    step_limit: int | None = None
    file: str | None = None  # a launch file, which the rest overrides; None for the usual one

    def over(self, base: "Request", file: str | None = None) -> "Request":
        """This request, with `base` filling its gaps."""
        return Request(
            self.global_size or base.global_size,
            self.local_size or base.local_size,
            self.offset or base.offset,
            {**base.arguments, **self.arguments},
            {**base.registers, **self.registers},
            self.step_limit or base.step_limit,
            file,
        )

    def without(self, keys: Collection[Key]) -> "Request":
        def kept(table: str, values: Mapping[str, str]) -> dict[str, str]:
            return {name: text for name, text in values.items() if (table, name) not in keys}

        return Request(
            None if ("global",) in keys else self.global_size,
            None if ("local",) in keys else self.local_size,
            None if ("offset",) in keys else self.offset,
            kept("arguments", self.arguments),
            kept("registers", self.registers),
            None if ("step_limit",) in keys else self.step_limit,
            self.file,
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
        return parts | ({("step_limit",): str(self.step_limit)} if self.step_limit else {})

    def options(self) -> Iterator[str]:
        """Each option with its value, quoted for a shell."""
        if self.file:
            yield f"--launch {shlex.quote(self.file)}"
        for option, size in self.sizes.items():
            yield f"--{option} {','.join(map(str, size))}"
        for option, values in (("arg", self.arguments), ("reg", self.registers)):
            for name, value in values.items():
                yield f"--{option} {shlex.quote(f'{name}={value}')}"
        if self.step_limit:
            yield f"--step-limit {self.step_limit}"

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


def _sizes(context: click.Context, option: click.Parameter, text: str | None) -> Sizes | None:
    try:
        return None if text is None else parse_sizes(option.name or "", text)
    except ValueError as problem:
        raise click.BadParameter(str(problem)) from None


def _pairs(context: click.Context, option: click.Parameter, texts: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise click.BadParameter(f"{text!r} is not of the form NAME=VALUE")
        if name in pairs:
            raise click.BadParameter(f"{name!r} is given twice")
        pairs[name] = value
    return pairs


_SIZE: dict[str, Any] = {"metavar": "X[,Y[,Z]]", "callback": _sizes}
_PAIR: dict[str, Any] = {"metavar": "NAME=VALUE", "callback": _pairs, "multiple": True}
_OPTIONS = (  # their names are the fields of Request
    click.option("--global", "global_size", help="The global size.", **_SIZE),
    click.option("--local", "local_size", help="The work-group size.", **_SIZE),
    click.option("--offset", help="The global offset.", **_SIZE),
    click.option(
        "--arg",
        "arguments",
        help="An argument: 2.5, 1,2,3, zeros:64, ones:64, fill:64:7, range:64, "
        "random:64:0:10, data.npy, data.csv, raw:FILE, local:256 or null.",
        **_PAIR,
    ),
    click.option("--reg", "registers", help="A register of bare code: r2:f=1,2,3.", **_PAIR),
    click.option(
        "--step-limit",
        type=click.IntRange(1, MAX_STEP_LIMIT),
        metavar="N",
        help="Stop a run that takes more steps.",
    ),
    click.option(
        "--launch",
        "file",
        metavar="FILE",
        help=f"A TOML or .sim launch file, or {NO_FILE}. The default is NAME.launch.toml.",
    ),
)


def launch_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
