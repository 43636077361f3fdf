"""What Python programs pass: each value reaches the kernel as it was meant, or is refused."""

from functools import cache

import numpy as np
import pytest

import gbetui
from tests.encode.ocloc import ZEBIN, compiled
from tests.inputs import saved

TYPES = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { float x, y; } point;
typedef struct { char tag; int count; double weight; } mixed;
typedef enum { LEFT = -1, RIGHT = 1 } side;
"""
MIXED = [("tag", "i1"), ("count", "i4"), ("weight", "f8")]
TRIPLES = """
kernel void k(global const float3 *in, global float3 *out) {
    size_t i = get_global_id(0);
    out[i] = in[i].zyx + 100;
}"""


@cache
def copier(declaration):
    """A kernel that copies the first bytes of its argument `x`."""
    space, address = ("global", "x") if "*" in declaration else ("private", "&x")
    body = f"out[get_global_id(0)] = (({space} uchar *){address})[get_global_id(0)];"
    source = f"{TYPES} kernel void k({space} {declaration} x, global uchar *out) {{ {body} }}"
    return gbetui.compile(source)["k"]


def received(declaration, value, size):
    out = np.zeros(size, np.uint8)
    assert not copier(declaration).run(size, None, value, out).findings
    return out.tobytes()


@pytest.mark.parametrize(
    ("declaration", "dtype"),
    [
        ("float*", "u1"),
        ("float*", "c8"),
        ("float*", "f4,f4"),
        ("int*", "u4"),
        ("half*", "u2"),
        ("void*", "f8"),
        ("void*", "U3"),
        ("char*", "i8"),
        ("char*", "S5"),
        ("bool*", "?"),
        ("float4*", "f4,f4,f4,i4"),
        ("point*", "f4"),
        ("mixed*", np.dtype(MIXED, align=True)),
        ("mixed*", [("tag", "i1"), ("gap", "i1"), ("gap2", "i2"), *MIXED[1:]]),
    ],
)
def test_elements_that_are_plainly_meant_pass_as_they_are(declaration, dtype):
    array = np.frombuffer(bytes(range(240)), dtype)
    assert received(declaration, array, 240) == bytes(range(240))


@pytest.mark.parametrize("entry", ["run", "debug"])
@pytest.mark.parametrize(
    ("declaration", "dtype", "message"),
    [
        ("float*", "f8", r"holds float64, not float32; convert it with .astype\(np.float32\)"),
        ("float*", "i4", "holds int32, not float32"),
        ("float*", "c16", "holds complex128, not float32"),
        ("float*", "U4", "holds <U4, not float32"),
        ("float*", "f8,f8", "records that hold float64, not float32"),
        ("float*", ">f4", r"big-endian; convert it with .astype\(np.float32\)"),
        ("float*", "O", "Python objects"),
        ("int*", "i8", r"astype\(np.int32\)"),
        ("int*", "?", "holds bool, not int32"),
        ("bool*", "i8", "holds int64, not uint8"),
        ("float4*", "i4,i4,i4,i4", "not float32"),
        ("point*", "f8", r"astype\(np.float32\)"),
        ("mixed*", MIXED, "records of 13 bytes, and the kernel's have 16.*align=True"),
        ("mixed*", "i8,f8", "records that hold int64"),
    ],
)
def test_other_elements_are_refused_with_the_conversion(entry, declaration, dtype, message):
    with pytest.raises(gbetui.Error, match=f"argument x .*{message}"):
        getattr(copier(declaration), entry)(1, 1, np.zeros(8, dtype), np.zeros(1, np.uint8))


@pytest.mark.parametrize(
    ("declaration", "value", "wanted"),
    [
        ("int", np.uint32(0xFFFFFFFF), np.int32(-1)),
        ("uint", np.int32(-2), np.uint32(0xFFFFFFFE)),
        ("int", np.int64(-2), np.int32(-2)),
        ("float", np.int32(2), np.float32(2)),
        ("int2", (np.uint32(0xFFFFFFFF), 3), np.int32([-1, 3])),
        ("int2", np.uint32([0xFFFFFFFF, 3]), np.int32([-1, 3])),
        ("point", np.float32([1, 2]), np.float32([1, 2])),
        ("side", -1, np.int32(-1)),
    ],
)
def test_a_value_arrives(declaration, value, wanted):
    assert received(declaration, value, wanted.nbytes) == wanted.tobytes()


@pytest.mark.parametrize(
    ("declaration", "value", "message"),
    [
        ("int", np.int64(0xFFFFFFFF), "does not fit in int32"),
        ("int", np.float32(1.5), "takes a whole number"),
        ("point", np.float64(1), "holds float64, not float32"),
        ("point", 1.5, "takes 8 bytes or a numpy value"),
    ],
)
def test_a_value_that_would_change_is_refused(declaration, value, message):
    with pytest.raises(gbetui.Error, match=message):
        received(declaration, value, 1)


def test_a_transposed_array_is_refused_and_both_ways_out_work():
    matrix = np.arange(6, dtype=np.int32).reshape(2, 3).T
    with pytest.raises(gbetui.Error, match=r"ascontiguousarray\(array\) .* array\.T "):
        received("int*", matrix, 24)
    by_index = received("int*", np.ascontiguousarray(matrix), 24)
    assert by_index == np.int32([0, 3, 1, 4, 2, 5]).tobytes()
    assert received("int*", matrix.T, 24) == np.int32([0, 1, 2, 3, 4, 5]).tobytes()


@pytest.mark.parametrize("where", [{}, {"check": True}])
def test_three_columns_are_padded_and_written_back(where):
    given = np.arange(24, dtype=np.float32).reshape(8, 3)
    given.flags.writeable = False
    out = np.zeros((8, 3), np.float32)
    assert not gbetui.compile(TRIPLES)["k"].run(8, None, given, out, **where).findings
    assert np.array_equal(out, given[:, ::-1] + 100)


def test_records_of_three_are_padded_too():
    points = np.array([(1, 2, 3), (4, 5, 6)], "f4,f4,f4")
    gbetui.compile(TRIPLES)["k"].run(2, None, points, points)
    assert points.tolist() == [(103, 102, 101), (106, 105, 104)]


def test_a_session_keeps_three_columns_up_to_date():
    points = np.float32([[1, 2, 3], [4, 5, 6]])
    session = gbetui.compile(TRIPLES)["k"].debug(2, None, points, points)
    session.resume()
    assert points.tolist() == [[103, 102, 101], [106, 105, 104]]
    session.restart()
    session.write("out[1].1", 9)
    assert points.tolist() == [[1, 2, 3], [4, 9, 6]]


def test_padding_cannot_keep_an_overlap():
    points = np.zeros((4, 3), np.float32)
    with pytest.raises(gbetui.Error, match="shares memory with out"):
        gbetui.compile(TRIPLES)["k"].run(2, None, points[:2], points[1:])


@pytest.mark.parametrize("where", [{}, {"check": True}])
def test_an_empty_array_is_a_buffer_without_elements(where):
    kernel = gbetui.compile("kernel void k(global int *o, global int *x) { *o = x != 0; }")["k"]
    out = np.zeros(1, np.int32)
    assert not kernel.run(1, 1, out, np.zeros(0, np.int32), **where).findings
    assert out[0] == 1


def test_a_typedef_in_intels_binary_needs_a_typed_number(tmp_path):
    source = "typedef float real; kernel void k(real a, global real *x) { *x *= a; }"
    kernel = gbetui.load(saved(tmp_path, "k.zebin", compiled(source, *ZEBIN)))["k"]
    x = np.float32([3])
    with pytest.raises(gbetui.Error, match=r"unknown; pass np.int32\(2\) or np.float32\(2\)"):
        kernel.run(1, 1, 2, x)
    kernel.run(1, 1, np.float32(2), x)
    kernel.run(1, 1, 0.5, x)
    kernel.run(1, 1, 4.0, x)
    assert x[0] == 12


def test_a_float_is_refused_for_a_typedef_that_intels_code_uses_as_an_integer(tmp_path):
    source = "typedef int idx; kernel void k(idx n, global float *x) { *x += n; }"
    kernel = gbetui.load(saved(tmp_path, "k.zebin", compiled(source, *ZEBIN)))["k"]
    x = np.float32([3])
    with pytest.raises(gbetui.Error, match="the code uses it as an integer"):
        kernel.run(1, 1, 1.0, x)
    kernel.run(1, 1, np.int32(1), x)
    assert x[0] == 4


@pytest.mark.parametrize("fields", ["f4,f4", "f4,i4", "i4,i4"])
def test_each_field_of_a_record_needs_its_members_type(fields):
    kernel = gbetui.compile("""
        typedef struct { int count; float mean; } tally;
        kernel void k(global tally *t) { t->mean += t->count; }""")["k"]
    with pytest.raises(gbetui.Error, match="of a record, where the struct has"):
        kernel.run(1, 1, np.zeros(1, fields))
    tally = np.array([(7, 2.5)], "i4,f4")
    kernel.run(1, 1, tally)
    assert tally.tolist() == [(7, 9.5)]
