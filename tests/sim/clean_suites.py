"""Looks for false findings in piglit's programs: `python -m tests.sim.clean_suites --help`."""

from functools import partial

import click

import gbetui
from backend.base.errors import Error
from backend.isa.targets import GEN9, TARGETS
from backend.sim.control import CHECK_KINDS
from backend.sim.run import simulate
from gbetui.run.code import KernelCode
from gbetui.run.execute import execute
from gbetui.run.launch import Launch
from gbetui.run.options import RunOptions
from tests.piglit.compilers import compile_with_ocloc
from tests.piglit.corpus import chosen_programs
from tests.piglit.running import launch_of


def outcomes_of_ours(program):
    kernels = gbetui.load(program.source_path, program.options).kernels
    for case in program.cases():
        if kernel := kernels.get(case.kernel):
            unit = kernel._unit
            launch = Launch(launch_of(case, unit.interface), in_place=True)
            yield case, execute(KernelCode(unit, kernel._document), launch, RunOptions(check=True))


def outcomes_of_intels(program, target):
    kernels = compile_with_ocloc(program, target)
    for case in program.cases():
        if case.kernel in kernels and (code := kernels[case.kernel].executable):
            yield case, simulate(code, launch_of(case, code.interface, target), checks=CHECK_KINDS)


@click.command()
@click.option("--compiler", type=click.Choice(["ocloc", "gbetui"]), required=True)
@click.option("--target", type=click.Choice(list(TARGETS)), default=GEN9.name, help="For ocloc.")
@click.option("--every", type=click.IntRange(1), default=1, help="Run only every n-th file.")
@click.argument("filters", nargs=-1)
def main(compiler, target, every, filters):
    """Run the files whose path contains one of the FILTERS, or all, with every check."""
    programs = chosen_programs(filters)[::every]
    intels = partial(outcomes_of_intels, target=TARGETS[target])
    outcomes = intels if compiler == "ocloc" else outcomes_of_ours
    launches = flagged = 0
    for program in programs:
        try:
            for case, outcome in outcomes(program):
                remarks = [*(each.message for each in outcome.findings), *outcome.notes]
                launches, flagged = launches + 1, flagged + bool(remarks)
                for remark in remarks:
                    print(f"{program.name}, {case.kernel}: {remark}", flush=True)
        except Error as error:
            print(f"{program.name} does not run: {error.message}", flush=True)
    print(f"{flagged} of {launches} launches in {len(programs)} files have findings")


if __name__ == "__main__":
    main()
