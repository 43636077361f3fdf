"""The options that commands share."""

import re
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

from gbetui.document.settings import COMPILERS, OWN_COMPILER, Settings, pass_names, split_options
from gbetui.run.folders import is_launch_folder, opening_of, program_keys_for
from gbetui.run.options import DEFAULT_TIME_LIMIT, DEFAULT_ULP, HardwareSettings, Tolerance
from gbetui.run.spec import (
    MAX_STEP_LIMIT,
    NO_FILE,
    Sizes,
    is_sim_name,
    launch_file_beside,
    parse_sizes,
)

if TYPE_CHECKING:
    from fractions import Fraction

Callback = Callable[..., int]

linked_argument = click.argument("linked", metavar="[MORE]...", nargs=-1)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
compiler_option = click.option(
    "--compiler",
    type=click.Choice(COMPILERS),
    help="Who builds OpenCL C and SPIR-V: gbetui by default, or Intel's ocloc, from PATH.",
)
sarif_option = click.option(
    "--sarif", metavar="FILE", help="Also write the findings as SARIF; - is standard output."
)
theme_option = click.option(
    "--theme",
    type=click.Choice(["dark", "light"]),
    help="Without it, the last one chosen in the app, or dark.",
    envvar="GBETUI_THEME",
    show_envvar=True,
)


def file_argument(command: Callback) -> Callback:
    return click.argument("path", metavar="FILE")(linked_argument(command))


_FILE_OPTIONS = (
    click.option("--kernel", metavar="NAME", help="The kernel, if the file has several."),
    click.option("--simd", type=click.Choice([8, 16, 32]), help="The SIMD width to compile for."),
    click.option(
        "--target",
        metavar="NAME",
        help="gen8, gen9, gen11, xe-lp, xe-hpg, xe-lpg or xe2; for Gen code also gen7.5 or gen9lp. "
        "ocloc's device names work too. Without it: the file's own, the device's with --on gpu, "
        "or gen9.",
    ),
    compiler_option,
    click.option(
        "--addressing",
        type=click.Choice(["auto", "a64"]),
        default="auto",
        help="a64 reaches every buffer by its 64-bit address, not through the binding table.",
    ),
    click.option("-D", "macros", multiple=True, metavar="NAME[=VALUE]", help="Define a macro."),
    click.option("-I", "folders", multiple=True, metavar="DIR", help="Look for includes here."),
    click.option(
        "--options",
        multiple=True,
        metavar="TEXT",
        help="OpenCL build options. One that starts with -cl- may also stand alone.",
    ),
    click.option(
        "--fault",
        metavar="NAME",
        help="Replay a fault of Beignet's: scalar-dst, pointer-origin, pointer-temp or no-mad-sub.",
    ),
    click.option(
        "--without",
        multiple=True,
        metavar="NAME[,NAME]",
        help="Turn off a pass or pattern that `gbetui passes` lists, or all of them.",
    ),
)


def _declaring(options: Sequence[Callable[[Callback], Callback]], command: Callback) -> Callback:
    for option in reversed(options):
        command = option(command)
    return command


def file_options(command: Callback) -> Callback:
    """Give the command `kernel` and `settings`."""

    @wraps(command)
    def with_settings(**options: Any) -> int:
        return command(**_with_settings(**options))

    return _declaring(_FILE_OPTIONS, with_settings)


def many_files_options(command: Callback) -> Callback:
    """Give the command `files`: each path, and a function for what `file_options` would give."""

    @click.argument("paths", metavar="FILE...", nargs=-1, required=True)
    @click.option("--link", is_flag=True, help="The files are the sources of one program.")
    @wraps(command)
    def with_files(
        paths: tuple[str, ...], link: bool, sarif: str | None, as_json: bool, **options: Any
    ) -> int:
        programs = {paths[0]: paths[1:]} if link else dict.fromkeys(paths, ())
        files = [
            (path, partial(_with_settings, path=path, linked=linked, **options))
            for path, linked in programs.items()
        ]
        return command(files=files, sarif=sarif, as_json=as_json)

    return _declaring(_FILE_OPTIONS, with_files)


def _with_settings(
    simd: int | None,
    target: str | None,
    compiler: str | None,
    addressing: str,
    macros: tuple[str, ...],
    folders: tuple[str, ...],
    options: tuple[str, ...],
    fault: str | None,
    without: tuple[str, ...],
    linked: tuple[str, ...] = (),
    **rest: Any,
) -> dict[str, Any]:
    try:
        words = [word for text in options for word in split_options(text)]
    except ValueError as problem:
        raise click.BadParameter(str(problem), param_hint="--options") from None
    words += [f"-D{macro}" for macro in macros]
    words += [word for folder in folders for word in ("-I", folder)]
    settings = Settings(tuple(words), target, simd, addressing, fault, pass_names(without))
    settings = settings._replace(linked=linked, compiler=compiler or OWN_COMPILER)
    rest = {"settings": settings, **_following_sim_file(_following_launch_folder(rest))}
    if click.get_current_context().info_name != "app":  # which follows the launch file's saves
        rest = with_stored_settings(rest)
    if compiler:
        rest["settings"] = rest["settings"]._replace(compiler=compiler)
    return rest


def with_stored_settings(options: dict[str, Any]) -> dict[str, Any]:
    """A folder gives way to its program. That has the settings of its launch file or its dump."""
    if options["path"] is None:
        return options
    path, kernel, *_ = opening_of(options["path"], options["kernel"])
    keys = program_keys_for(path, options.get("file"))
    stored = options | {"path": path, "kernel": kernel}
    stored["settings"] = keys.under(options["settings"], path)
    if "check" in options:
        stored["check"] = options["check"] or keys.check
    if "ignore" in options:
        stored["ignore"] = (*options["ignore"], *keys.ignore)
    return stored


def _following_launch_folder(options: dict[str, Any]) -> dict[str, Any]:
    """With --launch, a folder names its kernel, and a capture stands for its launch file."""
    folder = options.get("file")
    if folder in (None, NO_FILE) or not is_launch_folder(folder):
        return options
    opening = opening_of(folder, options["kernel"])
    file = str(launch_file_beside(opening.path)) if opening.record else folder
    return options | {"kernel": opening.kernel, "file": file}


def _following_sim_file(options: dict[str, Any]) -> dict[str, Any]:
    """A .sim file names its kernel. As FILE, it also stands for its program and its launch."""
    names = [options["path"] or "", options.get("file") or ""]
    if not any(map(is_sim_name, names)):
        return options
    from gbetui.run.launch_files.oclgrind import SimFile

    sim = SimFile(next(filter(is_sim_name, names)))
    options = options | {"kernel": options["kernel"] or sim.kernel}
    if sim.path == options["path"]:
        options["path"] = sim.program
        if "file" in options:
            options["file"] = options["file"] or sim.path
    return options


def given_sim_file() -> str | None:
    """FILE as it was typed, if it is a .sim file. The command is given that file's program."""
    path: str = click.get_current_context().params["path"]
    return path if is_sim_name(path) else None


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
_LAUNCH_OPTIONS = (  # their names are the fields of LaunchSpec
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
        help=f"A TOML or .sim launch file, a launch's folder, or {NO_FILE}. "
        "The default is NAME.launch.toml.",
    ),
)


def launch_options(command: Callback) -> Callback:
    return _declaring(_LAUNCH_OPTIONS, command)


def _bound(context: click.Context, option: click.Parameter, number: float | None) -> float | None:
    if number is not None and not 0 <= number < float("inf"):
        raise click.BadParameter(f"{number} is no finite number from 0 up")
    return number


_BOUND: dict[str, Any] = {"type": float, "metavar": "X", "callback": _bound}
_TOLERANCE_OPTIONS = (  # their names are the fields of Tolerance
    click.option(
        "--ulp",
        type=click.IntRange(0),
        metavar="N",
        help=f"How far floats may differ; {DEFAULT_ULP} by default.",
    ),
    click.option("--rtol", help="Floats may also differ by this share of the value.", **_BOUND),
    click.option("--atol", help="Floats may also differ by this much.", **_BOUND),
)


def tolerance_options(command: Callback) -> Callback:
    """Give the command `tolerance`, with those of its fields that were given."""

    @wraps(command)
    def with_tolerance(**rest: Any) -> int:
        values = {name: rest.pop(name) for name in Tolerance._fields}
        return command(tolerance={n: v for n, v in values.items() if v is not None}, **rest)

    return _declaring(_TOLERANCE_OPTIONS, with_tolerance)


def hardware_options(command: Callback) -> Callback:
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
        help="One of `gbetui devices`. One that gbetui has no target for does a reference run.",
    )
    @click.option("--reference", is_flag=True, help="Let the driver compile the source instead.")
    @click.option("--force", is_flag=True, help="Send it even if it can hang the GPU.")
    @click.option(
        "--time-limit",
        type=click.FloatRange(0, min_open=True),
        metavar="SECONDS",
        help=f"When to end the driver; {DEFAULT_TIME_LIMIT:g} by default.",
    )
    @wraps(command)
    def with_hardware(on: str, **rest: Any) -> int:
        options = {name: rest.pop(name) for name in HardwareSettings._fields if name != "ulp"}
        given = {n: v for n, v in options.items() if v is not None and v is not False}
        if given and on != "gpu":
            raise click.UsageError(f"--{next(iter(given)).replace('_', '-')} needs --on gpu")
        return command(hardware=HardwareSettings(**given) if on == "gpu" else None, **rest)

    return with_hardware


def run_options(command: Callback) -> Callback:
    """Those that `run` and `profile` share, with FILE."""
    options = (
        file_argument,
        launch_options,
        click.option(
            "--out",
            metavar="[NAME=]FILE",
            help="Save the buffers after the run: all as .npz, or one as .npy, .csv, .txt or .bin.",
        ),
        click.option(
            "--expect",
            metavar="FILE.npz",
            help="Compare the buffers with the arrays of their names, "
            "and exit with 1 if they differ.",
        ),
        tolerance_options,
        hardware_options,
        click.option(
            "--check", is_flag=True, help="Also look for data races and uninitialized values."
        ),
        click.option(
            "--ignore",
            multiple=True,
            metavar="KIND",
            help="Turn one check off, such as data-race or out-of-bounds.",
        ),
        file_options,
        sarif_option,
        json_option,
    )
    return _declaring(options, command)


def parse_share(
    context: click.Context, option: click.Parameter, text: str | None
) -> "Fraction | None":
    if text is None:
        return None
    from fractions import Fraction  # not needed for the app's first frame

    found = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?|\.\d{1,9}) ?(%?)", text.strip())
    if not found:
        raise click.BadParameter(f"{text!r} is no share, such as 10% or 0.1")
    number = Fraction(found[1])
    if not found[2] and number >= 1:
        raise click.BadParameter(f"{text!r} is ambiguous; write a percentage, as in {found[1]}%")
    return number / 100 if found[2] else number
