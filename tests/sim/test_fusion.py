"""The simulator's mode for fused EUs, on bare code."""

import numpy as np
import pytest

from backend.isa.executable import Executable
from backend.isa.parser import parse_assembly
from backend.isa.targets import XE_LP
from backend.sim.layout import Fusion
from backend.sim.run import simulate

NOBODY = "cmp (8) (ne)f0.0 null<1>:d r0.0<0;1,0>:d r0.0<0;1,0>:d"
COUNT = "(W) add (1) r10.0<1>:d r10.0<0;1,0>:d 1:w"
COUNT_MASKED = "add (8) r11.0<1>:d r11.0<1;1,0>:d 1:w"
GUARDED_COUNT = f"""
(W) mov (1) f0.1<1>:uw 0:uw
cmp (8) (eq)f0.1 null<1>:d r0.0<0;1,0>:d r0.0<0;1,0>:d
{COUNT.replace("(W)", "(W&f0.1.any8h)")}"""


def block(name, flag, *lines):
    return "\n".join(
        (f"({flag}) if (32) {name} {name}", *lines, f"{name}:", f"endif (32) {name}_", f"{name}_:")
    )


def counts(*lines):
    """For each mode, how often the (W) counter and the masked one went up."""
    setting = (NOBODY, "(W) mov (1) f1.0<1>:ud 0xFFFFFFFF:ud")
    code = parse_assembly("\n".join((*setting, *lines, "nop")), "k.asm", XE_LP)
    results = []
    for fusion in Fusion:
        zeros = bytes(XE_LP.grf_file_bytes)
        outcome = simulate(Executable(code, target=XE_LP), registers=zeros, fusion=fusion)
        assert not outcome.findings
        dwords = np.frombuffer(outcome.registers, np.int32)
        results.append((int(dwords[80]), int(dwords[88])))
    return results


def test_a_skipped_block_runs_only_its_unmasked_instructions():
    assert counts(block("A", "f0.0", COUNT, COUNT_MASKED)) == [(0, 0), (0, 0), (1, 0)]


def test_by_intels_account_that_takes_a_branch_inside_another():
    inner = block("B", "f0.0", COUNT, COUNT_MASKED)
    assert counts(block("A", "f1.0", inner)) == [(0, 0), (1, 0), (1, 0)]


def test_a_guard_keeps_the_instruction_from_running():
    assert counts(block("A", "f1.0", block("B", "f0.0", GUARDED_COUNT))) == [(0, 0)] * 3
    assert counts(block("A", "f1.0", GUARDED_COUNT)) == [(1, 0)] * 3


@pytest.mark.parametrize("closing", ["(f0.0) while (32) TOP", "(f0.0) goto.b (32) OUT TOP"])
def test_a_loop_gets_one_more_round_with_no_lane(closing):
    lines = ("TOP:", COUNT, COUNT_MASKED, closing, "OUT:", "join (32) END", "END:", COUNT_MASKED)
    assert counts(*lines) == [(1, 2), (1, 2), (2, 2)]


def test_a_dragged_thread_follows_no_jump_of_its_own():
    endless = ("AGAIN:", COUNT, "(W) jmpi AGAIN")
    assert counts(block("A", "f0.0", *endless)) == [(0, 0), (0, 0), (1, 0)]
