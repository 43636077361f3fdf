"""A copy of a launch is one that no kernel can tell from the original."""

import numpy as np

import gbetui
from backend.abi.copies import with_copied_buffers
from backend.abi.launch import KernelLaunch


def copies_of(*arguments):
    one = (1, 1, 1)
    return with_copied_buffers(KernelLaunch(1, one, one, (0, 0, 0), arguments, {}, 0)).arguments


def test_arrays_that_share_bytes_still_do_and_the_originals_are_left_alone():
    data, other = np.arange(12, dtype=np.int32), np.zeros(4, np.int32)
    late, early, again, apart, value = copies_of(data[4:], data[:8], data.view("u4"), other, b"1")
    early[5] = 99
    assert late[1] == again[5] == 99 and again.dtype == np.uint32
    assert data[5] == 5 and not np.shares_memory(apart, other) and value == b"1"


def test_shape_and_protection_are_kept():
    matrix = np.arange(6.0).reshape(2, 3)
    matrix.flags.writeable = False
    (copy,) = copies_of(matrix)
    assert np.array_equal(copy, matrix) and not copy.flags.writeable


def test_the_build_for_checks_reads_a_read_only_alias_as_it_was_before_the_run():
    source = "kernel void k(global int *o, global const int *a) { o[0] = o[a[0]] + 99; }"
    data = np.zeros(4, np.int32)
    view = data.view()
    view.flags.writeable = False
    result = gbetui.compile(source)["k"].run(1, 1, data, view, check=True)
    assert data[0] == 99 and not result.findings
