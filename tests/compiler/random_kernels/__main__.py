"""`python -m tests.compiler.random_kernels`: compare random kernels with PoCL."""

import itertools
import sys
from pathlib import Path

import click

from tests.compiler.random_kernels.generator import generate
from tests.compiler.random_kernels.idioms import generate_idioms
from tests.compiler.random_kernels.trial import NoWitness, problem, shrink


@click.command()
@click.option("--first", default=0, help="The first seed.")
@click.option("--count", default=2000, help="How many kernels to judge.")
@click.option("--shrink-into", type=Path, help="A folder for the failures, each made small.")
@click.option("--idioms", is_flag=True, help="Kernels made of what the optimisations look for.")
def main(first, count, shrink_into, idioms):
    judged = failures = unjudged = 0
    seeds = itertools.count(first)
    while judged < count:
        seed = next(seeds)
        source = generate_idioms(seed) if idioms else generate(seed)
        try:
            found = problem(source, seed)
        except NoWitness as reason:
            unjudged += 1
            print(f"seed {seed} is passed over: {reason}", flush=True)
            continue
        judged += 1
        if found:
            failures += 1
            print(f"seed {seed}: {found}", flush=True)
        if found and shrink_into:
            shrink_into.mkdir(parents=True, exist_ok=True)
            (shrink_into / f"seed_{seed}.cl").write_text(shrink(source, seed))
        if judged % 50 == 0:
            print(f"[{judged}/{count}] {failures} failed", flush=True)
    print(f"{judged - failures} of {judged} kernels agree with PoCL at both widths")
    print(f"PoCL could not run {unjudged} more")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
