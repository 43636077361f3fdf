"""Static and executed instructions at SIMD16, beside those of ocloc held at that width.

Both binaries run the same launch in our simulator, and both results are checked against PoCL's.
"""

from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import gbetui
from backend.encode.binaries import read_binary
from backend.isa.instruction import Option, instructions_of
from backend.isa.opcodes import Opcode
from backend.isa.targets import Target
from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.peers import ocloc_binary, pocl
from benchmarks.workloads import Workload, WrongResult, source_path

SIMD = 16
ITEMS = 4096
STATIC_TARGET = 1.10
EXECUTED_TARGET = 1.05
WORST_TARGET = 1.5


class Counts(NamedTuple):
    static: int
    executed: int
    scratch_bytes: int  # a thread, for spills


def measure(options: Options) -> list[Figure]:
    workloads = [Workload(name, ITEMS) for name in options.kernels]
    with pocl() as reference:
        expected = {workload: reference(workload).arguments for workload in workloads}
    return [
        figure
        for target in options.targets
        for figure in _measure_on(target, expected, options.listings)
    ]


def _measure_on(
    target: Target, expected: dict[Workload, list[Any]], listings: Path | None
) -> list[Figure]:
    print(f"{target.name:18}{'static':>22}{'executed':>26}{'spilled bytes':>16}")
    print(f"{'kernel':18}{'ours':>8}{'ocloc':>7}{'ratio':>7}", end="")
    print(f"{'ours':>10}{'ocloc':>9}{'ratio':>7}{'ours':>9}{'ocloc':>7}")
    static = {}
    executed = {}
    needless_spills = 0
    left_out = 0
    for workload, results in expected.items():
        name = workload.name
        if workload.needs_doubles and not target.has_doubles:
            print(f"{name:18}  needs doubles")
            continue
        path = source_path(name)
        binary = gbetui.load(path, simd=SIMD, target=target.name).binary
        ours = _count("gbetui", binary, workload, results, listings)
        try:
            theirs = _count("ocloc", ocloc_binary(path, SIMD, target), workload, results, listings)
        except (CalledProcessError, WrongResult) as problem:
            print(f"{name:18}  left out: {problem}")
            left_out += 1
            continue
        static[name] = ours.static / theirs.static
        executed[name] = ours.executed / theirs.executed
        needless_spills += bool(ours.scratch_bytes and not theirs.scratch_bytes)
        print(
            f"{name:18}{ours.static:8}{theirs.static:7}{static[name]:7.2f}"
            f"{ours.executed:10}{theirs.executed:9}{executed[name]:7.2f}"
            f"{ours.scratch_bytes:9}{theirs.scratch_bytes:7}",
            flush=True,
        )
    if not static:
        return []
    label = f"{target.name}: "
    return [
        *mean_and_worst(label + "static / ocloc's", static, STATIC_TARGET, WORST_TARGET),
        *mean_and_worst(label + "executed / ocloc's", executed, EXECUTED_TARGET, WORST_TARGET),
        Figure(label + "kernels that spill where ocloc's do not", needless_spills, at_most=0),
        Figure(label + "kernels with no right code from ocloc", left_out),
    ]


def _count(
    compiler: str, binary: bytes, workload: Workload, expected: list[Any], listings: Path | None
) -> Counts:
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{workload.name}.zebin")
        path.write_bytes(binary)
        kernel = gbetui.load(path)[workload.name]
    if listings:
        listings.mkdir(parents=True, exist_ok=True)
        listing = listings / f"{workload.name}.{kernel.target}.{compiler}.asm"
        listing.write_text(kernel.listing("asm"))
    if kernel.simd != SIMD:
        raise WrongResult(f"{workload.name}: {compiler} compiled it at SIMD{kernel.simd}")

    arguments = workload.fresh_arguments()
    result = kernel.run(*workload.launch.sizes, *arguments)
    workload.check(f"the code of {compiler}", arguments, expected)
    if compiler == "gbetui" and (findings := [*kernel.findings, *result.findings]):
        raise WrongResult(f"{workload.name}: {findings[0].message}")

    (executable,) = (each.executable for each in read_binary(binary, workload.name))
    code = instructions_of(executable.code)
    while code[-1].opcode in (Opcode.NOP, Opcode.ILLEGAL):  # padding
        code.pop()
    assert executable.interface and any(Option.END_OF_THREAD in each.options for each in code)
    return Counts(len(code), result.instructions, executable.interface.scratch_memory)
