"""The commands' names and options. Each imports its work only when it is called."""

import shlex
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from gbetui.cli.output import Status
from gbetui.document.settings import Settings, step_names
from gbetui.hardware.settings import DEFAULT_TIME_LIMIT, DEFAULT_ULP, HardwareSettings
from gbetui.launch.request import Request, is_sim_name, launch_options
from gbetui.stages import DUMP_STAGES

Callback = Callable[..., Status]
_APP = "app"


class _Commands(click.Group):
    """`gbetui FILE` is short for `gbetui app FILE`, and `-cl-*` options need no declaring."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        first = words[0] if words else ""
        if first not in (*self.commands, "-h", "--help", "--version"):
            if first.isalpha() and not Path(first).exists():
                names = ", ".join(name for name in sorted(self.commands) if name != _APP)
                raise click.UsageError(f"{first!r} is no file, and the commands are {names}")
            words = [_APP, *words]
        end = words.index("--") if "--" in words else len(words)
        for position, word in enumerate(words[:end]):
            if word.startswith("-cl-") and words[position - 1] != "--options":
                words[position] = f"--options={shlex.quote(word)}"
        return super().parse_args(context, words)


@click.group(
    cls=_Commands,
    options_metavar="[FILE] |",
    subcommand_metavar="COMMAND FILE [OPTIONS]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="gbetui", prog_name="gbetui")
def commands() -> None:
    """See how an OpenCL kernel is compiled for an Intel Gen GPU, and simulate it.

    With no command, open FILE in the app; with no FILE either, pick a sample. FILE is OpenCL C,
    LLVM IR (.ll, .bc), GBE IR (.gbe), Gen assembly (.asm), a GPU binary or raw Gen code.

    Exit status: 0 clean, 1 findings or differing results, 2 bad input or no device, 3 a fault in
    gbetui.
    """


def _file_options(command: Callback) -> Callback:
    """Give the command `kernel` and `settings`."""

    @click.option("--kernel", metavar="NAME", help="The kernel, if the file has several.")
    @click.option("--simd", type=click.Choice([8, 16]), help="The SIMD width to compile for.")
    @click.option(
        "--target",
        default="gen9",
        metavar="NAME",
        help="gen9; to check Gen code also gen7.5, gen8 or gen9lp.",
    )
    @click.option(
        "--addressing",
        type=click.Choice(["auto", "a64"]),
        default="auto",
        help="a64 reaches every buffer by its 64-bit address, not through the binding table.",
    )
    @click.option("-D", "macros", multiple=True, metavar="NAME[=VALUE]", help="Define a macro.")
    @click.option("-I", "folders", multiple=True, metavar="DIR", help="Look for includes here.")
    @click.option(
        "--options",
        multiple=True,
        metavar="TEXT",
        help="OpenCL build options. One that starts with -cl- may also stand alone.",
    )
    @click.option(
        "--fault",
        metavar="NAME",
        help="Replay a fault of Beignet's: scalar-dst, pointer-origin, pointer-temp or no-mad-sub.",
    )
    @click.option(
        "--without",
        multiple=True,
        metavar="NAME[,NAME]",
        help="Turn off a pass or pattern that `gbetui passes` lists, or all of them.",
    )
    @wraps(command)
    def with_settings(
        simd: int | None,
        target: str,
        addressing: str,
        macros: tuple[str, ...],
        folders: tuple[str, ...],
        options: tuple[str, ...],
        fault: str | None,
        without: tuple[str, ...],
        **rest: Any,
    ) -> Status:
        try:
            words = [word for text in options for word in shlex.split(text)]
        except ValueError as problem:
            raise click.BadParameter(str(problem), param_hint="--options") from None
        words += [f"-D{macro}" for macro in macros]
        words += [word for folder in folders for word in ("-I", folder)]
        settings = Settings(tuple(words), target, simd, addressing, fault, step_names(without))
        return command(settings=settings, **_following_sim_file(rest))

    return with_settings


def _following_sim_file(options: dict[str, Any]) -> dict[str, Any]:
    """A .sim file names its kernel. As FILE, it also stands for its program and its launch."""
    names = [options["path"] or "", options.get("file") or ""]
    if not any(map(is_sim_name, names)):
        return options
    from gbetui.launch.sim_file import SimFile

    sim = SimFile(next(filter(is_sim_name, names)))
    options = options | {"kernel": options["kernel"] or sim.kernel}
    if sim.path == options["path"]:
        options["path"] = sim.program
        if "file" in options:
            options["file"] = options["file"] or sim.path
    return options


def _hardware_options(command: Callback) -> Callback:
    """Give the command `hardware`, which is None for a run in the simulator alone."""

    @click.option(
        "--on",
        type=click.Choice(["sim", "gpu"]),
        default="sim",
        help="gpu also runs it on a device, and compares the results.",
    )
    @click.option(
        "--device",
        metavar="NUMBER|NAME",
        help="One of `gbetui devices`. Any but a Gen9 GPU does a reference run.",
    )
    @click.option("--reference", is_flag=True, help="Let the driver compile the source instead.")
    @click.option("--force", is_flag=True, help="Send it even if it can hang the GPU.")
    @click.option(
        "--ulp",
        type=click.IntRange(0),
        metavar="N",
        help=f"How far floats may differ; {DEFAULT_ULP} by default.",
    )
    @click.option(
        "--time-limit",
        type=click.FloatRange(0, min_open=True),
        metavar="SECONDS",
        help=f"When to end the driver; {DEFAULT_TIME_LIMIT:g} by default.",
    )
    @wraps(command)
    def with_hardware(on: str, **rest: Any) -> Status:
        options = {name: rest.pop(name) for name in HardwareSettings._fields}
        given = {n: v for n, v in options.items() if v is not None and v is not False}
        if given and on != "gpu":
            raise click.UsageError(f"--{next(iter(given)).replace('_', '-')} needs --on gpu")
        return command(hardware=HardwareSettings(**given) if on == "gpu" else None, **rest)

    return with_hardware


_path = click.argument("path", metavar="FILE")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_theme = click.option(
    "--theme",
    type=click.Choice(["dark", "light"]),
    default="dark",
    envvar="GBETUI_THEME",
    show_envvar=True,
)


@commands.command(_APP)
@click.argument("path", metavar="[FILE]", required=False)
@_file_options
@launch_options
@_theme
def app(
    path: str | None, kernel: str | None, settings: Settings, theme: str, **launch: Any
) -> Status:
    """Step through the stages on screen (the default command)."""
    from gbetui.cli.start_app import start_app

    return start_app(path, kernel, settings, Request(**launch), theme)


@commands.command()
@click.argument("path", metavar="[FILE]", required=False)
@_file_options
@launch_options
@_theme
def playground(
    path: str | None, kernel: str | None, settings: Settings, theme: str, **launch: Any
) -> Status:
    """Edit Gen assembly, with live regions, bits and values."""
    from gbetui.cli.side_screens import start_playground

    return start_playground(path, kernel, settings, Request(**launch), theme)


@commands.command()
@_path
@click.argument("other", required=False)
@click.option(
    "--with",
    "offer",
    metavar="NAME",
    help="What differs: simd, edit, ocloc, ocloc-same-width, a64, without or a fault's name.",
)
@click.option("--with-options", metavar="TEXT", help="The build options of side B.")
@_file_options
@_theme
def compare(**options: Any) -> Status:
    """Show two builds side by side, linked by source line."""
    from gbetui.cli.side_screens import start_compare

    return start_compare(**options)


@commands.command()
@_path
@click.option("--stage", type=click.Choice(DUMP_STAGES), default="regs", show_default=True)
@click.option("--why", is_flag=True, help="Add the compiler's reasons for each instruction.")
@click.option("--passes", is_flag=True, help="Instead, what each pass changed.")
@click.option("--pass", "one_pass", metavar="NAME|NUMBER", help="Instead, the kernel after it.")
@click.option("--graph", is_flag=True, help="Instead, the control-flow graph.")
@_file_options
@_json
def dump(
    path: str,
    stage: str,
    one_pass: str | None,
    kernel: str | None,
    settings: Settings,
    as_json: bool,
    **switches: bool,
) -> Status:
    """Print one stage, or explain how it came about."""
    subjects = [name for name, is_on in switches.items() if is_on] + ["pass"] * bool(one_pass)
    if len(subjects) > 1:
        raise click.UsageError(f"--{subjects[0]} and --{subjects[1]} do not go together")
    if subjects:
        from gbetui.cli.explaining import dump_explanation

        return dump_explanation(path, kernel, settings, subjects[0], one_pass or stage, as_json)
    from gbetui.cli.listing import dump_stage

    return dump_stage(path, kernel, settings, stage, as_json)


@commands.command()
@_path
@_file_options
@_json
def check(path: str, kernel: str | None, settings: Settings, as_json: bool) -> Status:
    """List the rules that the code breaks, or try out a lesson."""
    from gbetui.lessons.catalogue import is_lesson_name

    if is_lesson_name(path):
        from gbetui.cli.lesson_check import check_lesson

        return check_lesson(path, as_json)
    from gbetui.cli.checking import check_file

    return check_file(path, kernel, settings, as_json)


@commands.command()
@_path
@click.option("-o", "--out", required=True, metavar="OUT", help="The zebin to write.")
@click.option("--force", is_flag=True, help="Write it even if the code breaks a rule.")
@_file_options
@_json
def build(
    path: str, out: str, force: bool, kernel: str | None, settings: Settings, as_json: bool
) -> Status:
    """Write a zebin, the binary that Intel's driver loads."""
    from gbetui.cli.checking import build_file

    return build_file(path, kernel, settings, out, force, as_json)


@commands.command()
@_path
@launch_options
@click.option("--out", metavar="FILE.npz", help="Save the buffers as they are after the run.")
@_hardware_options
@click.option("--check", is_flag=True, help="Also look for data races and uninitialized values.")
@click.option(
    "--ignore",
    multiple=True,
    metavar="KIND",
    help="Turn one check off, such as data-race or out-of-bounds.",
)
@_file_options
@_json
def run(
    path: str,
    out: str | None,
    hardware: HardwareSettings | None,
    check: bool,
    ignore: tuple[str, ...],
    kernel: str | None,
    settings: Settings,
    as_json: bool,
    **launch: Any,
) -> Status:
    """Run a kernel in the simulator or on a GPU. Whatever you leave out is inferred."""
    from gbetui.cli.running import run_file

    return run_file(
        path, kernel, settings, Request(**launch), check, ignore, hardware, out, as_json
    )


@commands.command()
@_path
@launch_options
@_file_options
@_json
def bisect(
    path: str, kernel: str | None, settings: Settings, as_json: bool, **launch: Any
) -> Status:
    """Name the first pass that changes a kernel's result."""
    from gbetui.cli.bisecting import bisect_file

    return bisect_file(path, kernel, settings, Request(**launch), as_json)


@commands.command()
@_path
@click.option("-o", "--out", required=True, metavar="OUT.html", help="The page to write.")
@_file_options
@_json
def export(path: str, out: str, kernel: str | None, settings: Settings, as_json: bool) -> Status:
    """Write all stages, linked, as one HTML page."""
    from gbetui.cli.exporting import export_file

    return export_file(path, kernel, settings, out, as_json)


@commands.command()
@_json
def passes(as_json: bool) -> Status:
    """List the passes and patterns that --without can turn off."""
    from gbetui.cli.explaining import list_optional_steps

    return list_optional_steps(as_json)


@commands.command()
@_json
def devices(as_json: bool) -> Status:
    """List the OpenCL devices, and what each can run."""
    from gbetui.cli.hardware import list_devices

    return list_devices(as_json)
