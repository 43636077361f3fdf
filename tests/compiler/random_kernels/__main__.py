"""`python -m tests.compiler.random_kernels`: compare random kernels with PoCL."""

import itertools
import sys
from collections import Counter
from pathlib import Path

import click

from tests.compiler.random_kernels.generator import generate
from tests.compiler.random_kernels.generic import generate_generic
from tests.compiler.random_kernels.idioms import generate_idioms
from tests.compiler.random_kernels.trial import NoWitness, problem, shrink
from tests.target_options import require_width, target_option


@click.command()
@target_option
@click.option("--simd", type=click.Choice([8, 16, 32]), help="One width, and not all.")
@click.option("--first", default=0, help="The first seed.")
@click.option("--count", default=2000, help="How many kernels to judge on each target.")
@click.option("--shrink-into", type=Path, help="A folder for the failures, each made small.")
@click.option("--idioms", is_flag=True, help="Kernels made of what the optimisations look for.")
@click.option("--generic", is_flag=True, help="Kernels with generic pointers into every space.")
def main(targets, simd, first, count, shrink_into, generic, idioms):
    """A broken rule or a hazard fails a kernel too. A target without doubles gets none.

    POCL_RESULTS may name a folder in which to keep PoCL's results.
    """
    require_width(targets, simd)
    widths = simd and (simd,)
    make = generate_generic if generic else generate_idioms if idioms else generate
    judged, failed, unjudged = Counter(), Counter(), Counter()
    for seed in itertools.count(first):
        due = [target for target in targets if judged[target] < count]
        if not due:
            break
        sources = {doubles: make(seed, doubles) for doubles in {each.has_doubles for each in due}}
        for target in due:
            source = sources[target.has_doubles]
            try:
                found = problem(source, seed, target, widths)
            except NoWitness as reason:
                unjudged[target] += 1
                print(f"{target.name}: seed {seed} is passed over: {reason}", flush=True)
                continue
            judged[target] += 1
            if found:
                failed[target] += 1
                print(f"{target.name}: seed {seed}: {found}", flush=True)
            if found and shrink_into:
                shrink_into.mkdir(parents=True, exist_ok=True)
                small = shrink(source, seed, target, widths)
                (shrink_into / f"{target.name}_seed_{seed}.cl").write_text(small)
            if judged[target] % 50 == 0:
                progress = f"[{judged[target]}/{count}] {failed[target]} failed"
                print(f"{target.name}: {progress}", flush=True)
    for target in targets:
        shown = ", ".join(f"SIMD{each}" for each in widths or sorted(target.compiled_widths))
        agreeing = f"{count - failed[target]} of {count} kernels agree with PoCL at {shown}"
        print(f"{target.name}: {agreeing}; PoCL could not run {unjudged[target]} more")
    sys.exit(failed.total() > 0)


if __name__ == "__main__":
    main()
