"""`python -m tests.diagnose.random_kernels`: with no fault, bisect must blame no pass."""

import sys

import click

from backend.diagnose.verdict import VerdictKind
from backend.isa.targets import GEN9
from tests.compiler.random_kernels.generator import GLOBAL_SIZE, LOCAL_SIZE, arguments, generate
from tests.compiler.random_kernels.idioms import generate_idioms
from tests.compiler.random_kernels.trial import variant
from tests.diagnose.helpers import bisected
from tests.target_options import target_option


def verdict_on(seed, idioms=False, target=GEN9, **settings):
    simd = target.simd_widths[seed % 3 > 0]
    settings = {"simd": simd, "target": target, **variant(seed), **settings}
    source = (generate_idioms if idioms else generate)(seed, target.has_doubles)
    return bisected(source, (GLOBAL_SIZE, LOCAL_SIZE), *arguments(seed), **settings)


@click.command()
@click.option("--first", default=0, help="The first seed.")
@click.option("--count", default=150, help="How many kernels to bisect.")
@click.option("--idioms", is_flag=True, help="Kernels made of what the optimisations look for.")
@target_option
def main(first, count, idioms, targets):
    shortfalls = [count - _count_clean(first, count, idioms, target) for target in targets]
    sys.exit(any(shortfalls))


def _count_clean(first, count, idioms, target):
    clean = 0
    for seed in range(first, first + count):
        verdict = verdict_on(seed, idioms, target)
        clean += verdict.kind is VerdictKind.SAME
        if verdict.kind is not VerdictKind.SAME:
            print(
                f"seed {seed}: {verdict.headline}: {verdict.details} {verdict.evidence}", flush=True
            )
    print(f"{target.name}: {clean} of {count} kernels give the same result after every pass")
    return clean


if __name__ == "__main__":
    main()
