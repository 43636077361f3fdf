"""Compiles every kernel of two public benchmark suites, which are no part of this project.

    python tools/compile_suites.py RODINIA_CHECKOUT SHOC_CHECKOUT

The checkouts are of github.com/yuhc/gpu-rodinia and github.com/vetter/shoc. Each `.cl` file gets
the build options that its host program passes, but for those that switch to images. A kernel counts
if it is encoded and breaks no rule.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from backend.base.reading import decode_text
from backend.encode.encoder import encode
from backend.isa.rules import check_code
from backend.isa.targets import GEN9
from backend.pipeline import CompileOptions, compile_source

# By a part of the file's path.
_OPTIONS = {
    "/b+tree/": "-DDEFAULT_ORDER=256 -DDEFAULT_ORDER_2=256",
    "/hotspot/": "-DBLOCK_SIZE=16",
    "/lud/": "-DBLOCK_SIZE=16",
    "/nw/": "-DBLOCK_SIZE=16",
    "/particlefilter/": "-cl-fast-relaxed-math",
    "/fft/": "-cl-mad-enable",
    "/gemm/": "-cl-mad-enable",
    "/s3d/": "-DDIM=24 -DN_GP=13824",
    "/stencil2d/": "-DLROWS=8 -DLCOLS=256",
}
_PRECISIONS = {"SHOC, float": "-DSINGLE_PRECISION", "SHOC, double": "-DK_DOUBLE_PRECISION"}
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _outcomes(path: Path, more_options: list[str]) -> Iterator[tuple[str, str]]:
    """Each kernel's kind of outcome, and the details of a failure."""
    options = [o for part, text in _OPTIONS.items() if part in str(path) for o in text.split()]
    options += [*more_options, "-I", str(path.parents[1])]
    program = compile_source(
        decode_text(path.read_bytes()) or "", str(path), CompileOptions(GEN9, options)
    )
    if program.error:
        yield "files refused", str(program.error)
    for kernel in program.kernels.values():
        if kernel.error or not kernel.allocated:
            yield "use images" if "images" in str(kernel.error) else "refused", str(kernel.error)
        elif findings := check_code(kernel.allocated.code, GEN9):
            yield "break a rule", f"{path}: {kernel.name}: {findings[0].message}"
        else:
            encode(kernel.allocated.code, GEN9)
            yield "compiled", ""


@click.command(help=__doc__)
@click.argument("rodinia", type=_FOLDER)
@click.argument("shoc", type=_FOLDER)
def main(rodinia: Path, shoc: Path) -> None:
    runs: dict[str, tuple[Path, list[str]]] = {"Rodinia": (rodinia / "opencl", [])}
    runs |= {name: (shoc / "src/opencl", [option]) for name, option in _PRECISIONS.items()}
    failed = False
    for name, (folder, options) in runs.items():
        paths = sorted(folder.rglob("*.cl"))
        counts = Counter[str]()
        for path in paths:
            for kind, details in _outcomes(path, options):
                counts[kind] += 1
                if kind not in ("compiled", "use images"):
                    print(details, flush=True)
                    failed = True
        summary = ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
        print(f"{name}: {len(paths)} files; {summary}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
