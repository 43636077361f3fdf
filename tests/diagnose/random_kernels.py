"""`python -m tests.diagnose.random_kernels`: with no fault, bisect must blame no pass."""

import sys

import click

from backend.diagnose.verdict import VerdictKind
from tests.compiler.random_kernels.generator import GLOBAL_SIZE, LOCAL_SIZE, arguments, generate
from tests.compiler.random_kernels.idioms import generate_idioms
from tests.compiler.random_kernels.trial import variant
from tests.diagnose.helpers import bisected


def verdict_on(seed, idioms=False, **settings):
    settings = {"simd": (8, 16)[seed % 3 > 0], **variant(seed), **settings}
    source = generate_idioms(seed) if idioms else generate(seed)
    return bisected(source, (GLOBAL_SIZE, LOCAL_SIZE), *arguments(seed), **settings)


@click.command()
@click.option("--first", default=0, help="The first seed.")
@click.option("--count", default=150, help="How many kernels to bisect.")
@click.option("--idioms", is_flag=True, help="Kernels made of what the optimisations look for.")
def main(first, count, idioms):
    clean = 0
    for seed in range(first, first + count):
        verdict = verdict_on(seed, idioms)
        clean += verdict.kind is VerdictKind.SAME
        if verdict.kind is not VerdictKind.SAME:
            print(
                f"seed {seed}: {verdict.headline}: {verdict.details} {verdict.evidence}", flush=True
            )
    print(f"{clean} of {count} kernels give the same result after every pass")
    sys.exit(clean < count)


if __name__ == "__main__":
    main()
