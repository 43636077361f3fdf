"""A large variable at program scope stays a few lines of text."""

import numpy as np
import pytest

import gbetui
from backend.abi.data_rows import data_rows

SOURCE = """
global struct { int first; char gap[1 << 20]; int last; } v = {3, {0}, 7};
kernel void k(global int *out) { out[0] = v.first++ + 10 * v.last++ + v.gap[out[0]]++; }
"""


def test_rows_hold_all_the_data():
    data = b"\1" + bytes(3071) + b"\2" + bytes(1100)
    rows = [*data_rows(data, 32)]
    assert (1024, 2048) in rows
    assert b"".join(bytes(row) for _, row in rows) == data


@pytest.mark.parametrize(("stage", "name"), [("gbe", "k.gbe"), ("asm", "k.asm")])
def test_a_run_of_zeros_is_one_line_that_reads_back(tmp_path, stage, name):
    text = gbetui.compile(SOURCE, options="-cl-std=CL3.0")["k"].listing(stage)
    assert len(text.splitlines()) < 300
    path = tmp_path / name
    path.write_text(text)
    out = np.array([5000], np.int32)
    gbetui.load(path)["k"].run(1, None, out)
    assert out[0] == 73
    path.write_text(text.replace(str((1 << 20) - 1024), str(1 << 40)))
    with pytest.raises(gbetui.Error, match="a number from 0 to"):
        gbetui.load(path)["k"].run(1, None, out)
