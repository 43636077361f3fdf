"""The commands and their own options. Each imports its work only when it is called."""

from pathlib import Path
from typing import Any

import click

from gbetui.cli.captures import capture_options
from gbetui.cli.options import (
    compiler_option,
    file_argument,
    file_options,
    json_option,
    launch_options,
    linked_argument,
    many_files_options,
    parse_share,
    run_options,
    sarif_option,
    theme_option,
    tolerance_options,
)
from gbetui.cli.output import ExitStatus
from gbetui.document.settings import DUMP_STAGES, Settings
from gbetui.run.spec import MAX_STEP_LIMIT

_APP = "app"
_FOR_OCLGRINDS_OPTIONS = {
    "--data-races": "give --check",
    "--uninitialized": "give --check",
    "--check-api": "calls are always checked",
    "--interactive": "give --break-on-finding or --break KERNEL",
    "--inst-counts": "give --capture DIR, and run `gbetui profile` on a launch",
    "--log": "give --report FILE",
}


class _Commands(click.Group):
    """`gbetui FILE` is short for `gbetui app FILE`, and `-cl-*` options need no declaring."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        first = words[0] if words else ""
        if first not in (*self.commands, "-h", "--help", "--version"):
            if first.isalpha() and not Path(first).exists():
                names = ", ".join(name for name in sorted(self.commands) if name != _APP)
                raise click.UsageError(f"{first!r} is no file, and the commands are {names}")
            words = [_APP, *words]
        if first == "exec":  # the rest may be another program's options
            return super().parse_args(context, words)
        end = words.index("--") if "--" in words else len(words)
        for position, word in enumerate(words[:end]):
            if word.startswith("-cl-") and words[position - 1] != "--options":
                words[position] = f"--options={word}"
        return super().parse_args(context, words)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except click.NoSuchOption as failure:
            ours = _FOR_OCLGRINDS_OPTIONS.get(failure.option_name)
            if ours and context.invoked_subcommand == "exec":
                message = f"{failure.option_name} is Oclgrind's option; here, {ours}"
                raise click.UsageError(message, failure.ctx) from None
            raise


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
    C++ for OpenCL (.clcpp), SPIR-V, LLVM IR (.ll, .bc), GBE IR (.gbe), Gen assembly (.asm), a GPU
    binary or raw Gen code. Several sources are linked into one program.

    Exit status: 0 clean, 1 findings or differing results, 2 bad input or no device, 3 a fault in
    gbetui.
    """


@commands.command(_APP)
@click.argument("path", metavar="[FILE]", required=False)
@linked_argument
@file_options
@launch_options
@theme_option
@click.option("--paused", "is_paused", is_flag=True, hidden=True)  # for `exec --break`
def app(**options: Any) -> ExitStatus:
    """Step through the stages on screen (the default command)."""
    from gbetui.cli.start_app import start_app

    return start_app(**options)


@commands.command()
@click.argument("path", metavar="[FILE]", required=False)
@file_options
@launch_options
@theme_option
def playground(**options: Any) -> ExitStatus:
    """Edit Gen assembly, with live regions, bits and values."""
    from gbetui.cli.start_app import start_playground

    return start_playground(**options)


@commands.command()
@click.argument("path", metavar="FILE")
@click.argument("other", required=False)
@click.option(
    "--with",
    "offer",
    metavar="NAME",
    help="What differs: simd, simd32, edit, ocloc, ocloc-same-width, a64, without, or the name "
    "of a fault or a target.",
)
@click.option("--with-options", metavar="TEXT", help="The build options of side B.")
@click.option("--with-target", metavar="NAME", help="The target of side B.")
@click.option(
    "--run", is_flag=True, help="Run both, and print whether they agree and what they cost."
)
@launch_options
@tolerance_options
@file_options
@json_option
@theme_option
def compare(**options: Any) -> ExitStatus:
    """Show two builds side by side, linked by source line."""
    from gbetui.cli.comparing import compare_builds

    return compare_builds(**options)


@commands.command()
@file_argument
@click.option("--stage", type=click.Choice(DUMP_STAGES), default="regs", show_default=True)
@click.option("--why", is_flag=True, help="Add the compiler's reasons for each instruction.")
@click.option("--passes", is_flag=True, help="Instead, what each pass changed.")
@click.option("--pass", "one_pass", metavar="NAME|NUMBER", help="Instead, the kernel after it.")
@click.option("--graph", is_flag=True, help="Instead, the control-flow graph.")
@file_options
@json_option
def dump(
    path: str,
    stage: str,
    one_pass: str | None,
    kernel: str | None,
    settings: Settings,
    as_json: bool,
    **switches: bool,
) -> ExitStatus:
    """Print one stage, or explain how it came about."""
    aspects = [name for name, is_on in (switches | {"pass": one_pass}).items() if is_on]
    if len(aspects) > 1:
        raise click.UsageError(f"--{aspects[0]} and --{aspects[1]} do not go together")
    if aspects:
        from gbetui.cli.explaining import dump_explanation

        return dump_explanation(path, kernel, settings, aspects[0], one_pass or stage, as_json)
    from gbetui.cli.compiling import dump_stage

    return dump_stage(path, kernel, settings, stage, as_json)


@commands.command()
@many_files_options
@sarif_option
@json_option
def check(**options: Any) -> ExitStatus:
    """List broken rules, registers, spills and size; or try out a lesson."""
    from gbetui.cli.checking import check_files

    return check_files(**options)


@commands.command()
@file_argument
@click.option(
    "-o",
    "--out",
    required=True,
    metavar="OUT",
    help="The zebin to write, or - for standard output.",
)
@click.option("--force", is_flag=True, help="Write it even if the code breaks a rule.")
@file_options
@json_option
def build(**options: Any) -> ExitStatus:
    """Write a zebin, the binary that Intel's driver loads."""
    from gbetui.cli.compiling import build_file

    return build_file(**options)


@commands.command()
@run_options
def run(**options: Any) -> ExitStatus:
    """Run a kernel in the simulator or on a GPU. Whatever you leave out is inferred."""
    from gbetui.cli.running import run_file

    return run_file(**options)


@commands.command()
@click.option("--by-instruction", is_flag=True, help="A row for each instruction, not each line.")
@click.option(
    "--baseline",
    metavar="FILE.json",
    help="Compare with what --json printed earlier, and exit with 1 on a regression.",
)
@click.option(
    "--threshold",
    metavar="SHARE",
    callback=parse_share,
    help="How far a total may rise over the baseline's, as in 10% or 0.1; 5% by default.",
)
@run_options
def profile(**options: Any) -> ExitStatus:
    """Count what each line costs in the simulator, and estimate the cycles."""
    from gbetui.cli.profiling import profile_file

    return profile_file(**options)


@commands.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="-- PROGRAM [ARG]...", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Also look for data races and uninitialized values.")
@click.option("--ignore", multiple=True, metavar="KIND", help="Turn one check off.")
@click.option("--target", metavar="NAME", help="The GPU to pose as; gen9 by default.")
@compiler_option
@click.option("--simd", type=click.Choice([8, 16, 32]), help="The SIMD width to compile for.")
@click.option(
    "--step-limit",
    type=click.IntRange(1, MAX_STEP_LIMIT),
    metavar="N",
    help="Fail a launch in which a work-group takes more steps.",
)
@click.option("--cache/--no-cache", "uses_cache", default=True, help="Keep builds for later runs.")
@capture_options
@click.option("--report", metavar="FILE", help="Write the findings there as JSON.")
@sarif_option
@click.option("--json", "as_json", is_flag=True, help="Print that JSON after the program's output.")
def exec_(**options: Any) -> int:
    """Run an unmodified OpenCL program on the simulator, and check its kernels."""
    from gbetui.cli.executing import exec_program

    return exec_program(**options)


@commands.command()
@file_argument
@launch_options
@file_options
@json_option
def bisect(**options: Any) -> ExitStatus:
    """Name the first pass that changes a kernel's result."""
    from gbetui.cli.bisecting import bisect_file

    return bisect_file(**options)


@commands.command()
@file_argument
@click.option(
    "-o",
    "--out",
    required=True,
    metavar="OUT.html",
    help="The page to write, or - for standard output.",
)
@file_options
@json_option
def export(**options: Any) -> ExitStatus:
    """Write all stages, linked, as one HTML page."""
    from gbetui.cli.compiling import export_file

    return export_file(**options)


@commands.command()
@json_option
def passes(as_json: bool) -> ExitStatus:
    """List the passes and patterns that --without can turn off."""
    from gbetui.cli.explaining import list_optional_passes

    return list_optional_passes(as_json)


@commands.command()
@json_option
def devices(as_json: bool) -> ExitStatus:
    """List the OpenCL devices, and what each can run."""
    from gbetui.cli.devices import list_devices

    return list_devices(as_json)
