"""A launch in the words of the command line, which the app shares."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import click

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
    file: str | None = None  # a launch file, which the rest overrides

    def over(self, base: "Request") -> "Request":
        """This request, with `base` filling its gaps."""
        return Request(
            self.global_size or base.global_size,
            self.local_size or base.local_size,
            self.offset or base.offset,
            {**base.arguments, **self.arguments},
            {**base.registers, **self.registers},
            self.step_limit or base.step_limit,
        )

    def options(self) -> Iterator[str]:
        """Each option with its value, quoted for a shell."""
        sizes = {"global": self.global_size, "local": self.local_size, "offset": self.offset}
        if self.file:
            yield f"--launch {shlex.quote(self.file)}"
        for option, size in sizes.items():
            if size:
                yield f"--{option} {','.join(map(str, size))}"
        for option, values in (("arg", self.arguments), ("reg", self.registers)):
            for name, value in values.items():
                yield f"--{option} {shlex.quote(f'{name}={value}')}"
        if self.step_limit:
            yield f"--step-limit {self.step_limit}"

    def __str__(self) -> str:
        return " ".join(self.options())


def _sizes(context: click.Context, option: click.Parameter, text: str | None) -> Sizes | None:
    if text is None:
        return None
    least = 0 if option.name == "offset" else 1
    try:
        sizes = tuple(int(part) for part in text.replace("x", ",").split(","))
    except ValueError:
        sizes = ()
    if not 1 <= len(sizes) <= 3 or min(sizes) < least:
        raise click.BadParameter(f"{text!r} is not one to three whole numbers from {least} up")
    return sizes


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
        "random:64:0:10, data.npy, local:256 or null.",
        **_PAIR,
    ),
    click.option("--reg", "registers", help="A register of bare code: r2:f=1,2,3.", **_PAIR),
    click.option(
        "--step-limit",
        type=click.IntRange(1, 1 << 62),
        metavar="N",
        help="Stop a run that takes more steps.",
    ),
    click.option("--launch", "file", metavar="FILE", help="A TOML launch file."),
)


def launch_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def parse_request(text: str) -> Request:
    """Raises ValueError with a message for the user."""
    command = click.command(add_help_option=False)(launch_options(lambda **fields: None))
    try:
        return Request(**command.make_context("launch", shlex.split(text)).params)
    except click.ClickException as problem:
        raise ValueError(problem.format_message()) from None
