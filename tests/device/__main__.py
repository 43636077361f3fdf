"""`make test-gpu`: the samples and piglit's programs on a real GPU, against the simulator."""

import os
import platform
import sys
import time
from collections import Counter
from importlib.metadata import version
from itertools import chain

import click

from backend.base.errors import Error
from backend.device.process import Driver, DriverError
from backend.device.records import PREPARATIONS
from backend.isa.targets import DEFAULT_TARGET, TARGETS
from gbetui.base.failures import as_error
from gbetui.run.device.devices import choose, describe
from gbetui.run.device.result import CAPTURE_NOTE
from gbetui.run.execute import execute
from gbetui.run.options import HardwareSettings, RunOptions
from tests.device.suite import piglit_cases, sample_cases
from tests.piglit.corpus import corpus, piglit_folder

_REPORT_VERSION = 2
_SHOWN_LINES = 6
_PASSES = ("identical", "close")
_MAX_FAILURES_IN_A_ROW = 5  # of the driver. After so many, the GPU is probably stuck


@click.command()
@click.option("--device", help="One of `gbetui devices`. One with no target does reference runs.")
@click.option("--report", type=click.Path(dir_okay=False), default="gpu-report.txt")
@click.option("--no-piglit", is_flag=True, help="Run only the samples.")
@click.option("--every", type=click.IntRange(1), default=1, help="Take every n-th piglit file.")
@click.argument("filters", nargs=-1)
def main(device, report, no_piglit, every, filters):
    """Run the launches whose name contains one of the FILTERS, or all of them."""
    settings, folder = HardwareSettings(device), piglit_folder()
    with Driver() as driver:
        try:
            chosen = choose(driver.devices(), settings)
            if chosen.is_capturing:
                raise Error(f"there is no GPU to test: {CAPTURE_NOTE}")
            if folder is None and not no_piglit:
                raise Error("install piglit, set PIGLIT_DIR, or pass ARGS=--no-piglit")
        except Error as error:
            click.echo(f"test-gpu: {error}", err=True)
            sys.exit(2)
        programs = [] if no_piglit else corpus(folder)[::every]
        target = TARGETS.get(chosen.target, DEFAULT_TARGET)
        cases = chain(sample_cases(target), *(piglit_cases(each, target) for each in programs))
        named = (each for each in cases if any(text in each.name for text in filters or [""]))
        with open(report, "w", encoding="utf-8") as file:
            verdicts = _run_all(named, driver, chosen, settings, file)
    click.echo(f"{_summary(verdicts)}\nThe report is in {report}.")
    sys.exit(0 if verdicts and verdicts.keys() <= {*_PASSES} else 1)


def _run_all(cases, driver, device, settings, file):
    def write(text):
        """To the disk at once. If the GPU takes the machine down, the last line names the cause."""
        file.write(text)
        file.flush()
        os.fsync(file.fileno())

    write(_heading(device))
    verdicts, failures = Counter(), 0
    for case in cases:
        write(f"{case.name}: ")
        verdict, details = _verdict(case, driver, settings)
        entry = "\n    ".join([verdict, *details])
        write(f"{entry}\n")
        verdicts[verdict] += 1
        if verdict not in _PASSES:
            click.echo(f"{case.name}: {entry}")
        if not verdicts.total() % 200:
            click.echo(_summary(verdicts), err=True)
        failures = failures + 1 if verdict == "driver failure" else 0
        if failures == _MAX_FAILURES_IN_A_ROW:
            write(f"Given up after {failures} driver failures in a row.\n")
            break
    write(f"\n{_summary(verdicts)}\n")
    return verdicts


def _heading(device):
    ours = f"gbetui's binaries for {device.target}"
    code = ours if device.runs_our_code else "reference runs of the driver's own code"
    return (
        f"gbetui GPU report, format {_REPORT_VERSION}\n"
        f"date: {time.strftime('%Y-%m-%d')}\n"
        f"gbetui: {version('gbetui')}, Python {platform.python_version()}\n"
        f"system: {platform.platform()}\n"
        f"device: {describe(device)}\n"
        f"code: {code}\n\n"
    )


def _verdict(case, driver, settings):
    """A word or two, and lines of detail."""
    try:
        code, launch = case.prepare()
        result = execute(code, launch, RunOptions(profile=True, hardware=settings, driver=driver))
        run = result.hardware
        if not run.sent:
            return "not sent", run.risks
    except DriverError as error:
        verdict = "not built" if driver.activity in PREPARATIONS else "driver failure"
        return verdict, str(error).splitlines()[:_SHOWN_LINES]
    except Exception as failure:  # one fault must not hide the other results
        return "not sent", [as_error(failure).message]
    details = [
        line
        for comparison in run.comparisons.values()
        if comparison.verdict != "identical"
        for line in (f"{comparison.name}: {comparison}", *map(str, comparison.differences))
    ]
    if run.agrees:
        return "close" if details else "identical", [*details, *_times(result)]
    if run.output_verdict == "different":
        details.append(f"printf: simulator {run.simulator_output!r:.200}")
        details.append(f"printf: device {run.output!r:.200}")
    if case.judge and run.executed:
        after = {name: buffer.after for name, buffer in run.buffers.items()}
        buffers = [after.get(each.name) for each in code.unit.build.parameters]
        misses = [f"the device misses piglit's value: {miss}" for miss in case.judge(buffers)]
        details += misses or ["the device meets piglit's values"]
    return "different" if run.executed else run.ending, details


def _times(result):
    """The measured one beside the estimate, which is for gbetui's code on the GPU that it names."""
    estimate = result.profile and result.profile.estimate
    seconds = result.hardware.seconds
    if not estimate or seconds is None:
        return []
    return [
        f"measured {seconds * 1e6:,.1f} µs; estimated {estimate.microseconds:,.1f} µs "
        f"({estimate.cycles:,} cycles, bound by {estimate.bound}) on {estimate.device}"
    ]


def _summary(verdicts):
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    return f"{verdicts.total()} launches: {counts or 'no name contains a filter'}"


if __name__ == "__main__":
    main()
