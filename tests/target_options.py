"""`--target` and `--simd`, for the commands that run whole suites."""

import click

from backend.base.errors import Error
from backend.isa.targets import GEN8, GEN9, GEN11, XE2, XE_HPG, XE_LP, XE_LPG, find_target

ALL_TARGETS = (GEN8, GEN9, GEN11, XE_LP, XE_HPG, XE_LPG, XE2)


def _targets(context, parameter, texts):
    names = [name for text in texts for name in text.split(",")]
    try:
        return ALL_TARGETS if "all" in names else tuple(dict.fromkeys(map(find_target, names)))
    except Error as error:
        raise click.BadParameter(error.message) from None


target_option = click.option(
    "--target",
    "targets",
    multiple=True,
    default=[GEN9.name],
    callback=_targets,
    help="One, several between commas, or `all`.",
)


def require_width(targets, simd):
    for target in targets:
        if simd not in (None, *target.simd_widths):
            raise click.UsageError(f"{target.name} has no SIMD{simd}")
