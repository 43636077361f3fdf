"""The core's special cases give what each routine's general case does."""

from itertools import product

import numpy as np
import pytest

from backend.sim.predecode import program
from tests.sim.harness import DTYPES, KEEP_DENORMALS, Bare

COMPARISONS = [f"cmp ({relation})f1.0" for relation in ("eq", "ne", "lt", "le")]
FOR_ANY_TYPE = ["mov", "sel", "add", "mul", "sel (lt)f1.0", "sel (ge)f1.0", *COMPARISONS]
FOR_INTEGERS = [*FOR_ANY_TYPE, "and", "or", "xor", "shl", "shr", "asr"]
FLAGS = "(W) mov (1) f0.0<1>:ud 0x5A6D:ud\n"


def instructions(operation, dst, source):
    """With each source packed, scalar or constant, at each width, with and without a predicate."""
    opcode, _, condition = operation.partition(" ")
    immediate = f"{'2.5' if source in ('f', 'df') else '3'}:{source}"
    forms = [
        [f"r{register}.0<4;4,1>:{source}", f"r{register}.1<0;1,0>:{source}", immediate]
        for register in range(2, 2 + 4 * {"mov": 1, "mad": 3}.get(opcode, 2), 4)
    ]
    if opcode == "mad":
        forms = [[f"r{n}.0<2;1>:{source}", f"r{n}.1<0;0>:{source}"] for n in (2, 6)]
        forms.append([f"r10.0<1>:{source}", f"r10.1<0>:{source}"])
    prefixes = ["(W)", "(W&f0.0)"] if not condition else ["(W)", ""]
    for prefix, size, sources in product(prefixes, (1, 8, 16), product(*forms)):
        yield f"{prefix} {opcode} ({size}) {condition} DST.0<1>:{dst} {' '.join(sources)}\n"


def registers_after(lines, source):
    """Each instruction has registers of its own, for its result and for the flag."""
    text = KEEP_DENORMALS + FLAGS
    for n, line in enumerate(lines):
        text += (
            line.replace("DST", f"r{20 + 4 * n}") + f"(W) mov (1) r16.{n}<1>:uw f1.0<0;1,0>:uw\n"
        )
    numbers = np.random.default_rng(1).integers(-4, 5, 384 // DTYPES[source].itemsize)
    return Bare(text, r2=numbers.astype(DTYPES[source])).outcome.registers


def take_the_general_case(op):
    op["case"], op["whole_if"] = op["routine"], -1


@pytest.mark.parametrize(
    ("operations", "dst", "source"),
    [
        *[(FOR_INTEGERS, type, type) for type in ("d", "ud", "q")],
        *[([*FOR_ANY_TYPE, "mad"], type, type) for type in ("f", "df")],
        *[(["mov"], *pair) for pair in product(["b", "w", "d", "q"], ["b", "uw", "ud", "d", "q"])],
    ],
)
def test_special_cases_agree_with_the_general_one(operations, dst, source, monkeypatch):
    lines = [line for operation in operations for line in instructions(operation, dst, source)]
    batches = [lines[start : start + 16] for start in range(0, len(lines), 16)]
    special = [registers_after(batch, source) for batch in batches]
    monkeypatch.setattr(program, "choose_case", take_the_general_case)
    for batch, registers in zip(batches, special, strict=True):
        assert registers == registers_after(batch, source), batch
