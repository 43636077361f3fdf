"""Runs the benchmarks' kernels with fused EUs: `python -m benchmarks.fusion TARGET [KERNEL]...`.

It counts the kernels that still give the results of a plain run, and no new finding. They come
from us and from ocloc, as they are and with their guards taken off.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace

import numpy as np

import gbetui
from backend.abi.launch import make_launch
from backend.base.errors import Error
from backend.encode.binaries import read_binary
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, Label
from backend.isa.opcodes import Form
from backend.isa.targets import find_target
from backend.sim.layout import Fusion
from backend.sim.run import Ending, simulate
from benchmarks.code_size import SIMD
from benchmarks.peers import ocloc_binary
from benchmarks.workloads import KERNEL_NAMES, Workload, source_path

ITEMS = 1024
_STEP_LIMIT = 10**7


def without_guards(executable: Executable) -> Executable:
    """A guard is a predicate on any lane, on a `(W)` instruction that is no branch."""

    def unguarded(item: Instruction | Label) -> Instruction | Label:
        if isinstance(item, Label) or item.opcode.form is Form.BRANCH or not item.predicate:
            return item
        is_guard = item.no_mask and item.predicate.reduction.startswith("any")
        return replace(item, predicate=None) if is_guard and not item.predicate.inverted else item

    return replace(executable, code=tuple(map(unguarded, executable.code)))


def _outcome(executable: Executable, workload: Workload, fusion: Fusion) -> object:
    assert executable.interface
    arguments = workload.fresh_arguments()
    sizes = workload.launch.sizes
    launch = make_launch(executable.interface, *sizes, arguments, target=executable.target)
    try:
        outcome = simulate(executable, launch, step_limit=_STEP_LIMIT, threads=1, fusion=fusion)
    except Error as error:
        return error.message
    buffers = [each.tobytes() for each in arguments if isinstance(each, np.ndarray)]
    return outcome.ending is Ending.FINISHED, {each.rule for each in outcome.findings}, buffers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=find_target)
    parser.add_argument("kernels", nargs="*")
    arguments = parser.parse_args()
    target = arguments.target
    if not target.has_fused_eus:
        parser.error(f"{target.name} has no fused EUs")
    names = arguments.kernels or KERNEL_NAMES
    workloads = [Workload(name, ITEMS) for name in names]
    workloads = [each for each in workloads if target.has_doubles or not each.needs_doubles]
    wrong: Counter[tuple[str, Fusion]] = Counter()
    for workload in workloads:
        path = source_path(workload.name)
        binaries = {
            "gbetui": gbetui.load(path, simd=SIMD, target=target.name).binary,
            "ocloc": ocloc_binary(path, SIMD, target),
        }
        for compiler, binary in binaries.items():
            (kernel,) = read_binary(binary, workload.name)
            code = kernel.executable
            plain = _outcome(code, workload, Fusion.NONE)
            for title, each in ((compiler, code), (f"{compiler}, unguarded", without_guards(code))):
                for fusion in (Fusion.NESTED, Fusion.EVERYWHERE):
                    wrong[title, fusion] += _outcome(each, workload, fusion) != plain
    print(f"Of {len(workloads)} kernels for {target.name}, these go wrong:")
    for (title, fusion), count in wrong.items():
        print(f"{count:5}  {title}; {fusion.name.lower()}")
    sys.exit(any(count for (title, _), count in wrong.items() if title == "gbetui"))


if __name__ == "__main__":
    main()
