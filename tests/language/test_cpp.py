"""C++ for OpenCL."""

import numpy as np
import pytest

import gbetui
from tests.inputs import saved

SOURCE = """\
namespace geometry {
template <typename T, int N> struct Polynomial {
    T coefficients[N];
    static constexpr constant int degree = N - 1;
    T operator()(T x) const {
        T total = 0;
        for (T each : coefficients) total = total * x + each;
        return total;
    }
};
}
struct Base { int scale; float shift; int scaled(int x) const { return x * scale; } };
struct Shifted : Base { static constexpr constant int unused = 1; };
class Counter {
    int &count;
public:
    explicit Counter(int &count) : count(count) { ++count; }
    ~Counter() { count *= 10; }
};
template <typename F> auto twice(F f, int x) { return f(f(x)); }

kernel void k(global float *out, Shifted s)
{
    const int i = get_global_id(0);
    local int shared[8];
    shared[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    geometry::Polynomial<float, 3> p{{1, 2, 3}};
    int count = shared[7 - i];
    { Counter counter(count); }
    auto add = [&](int x) { return s.scaled(x) + count; };
    global float *none = NULL;
    out[i] = fmax(p(i), 4.0f) + twice(add, p.degree) + s.shift + (none != nullptr);
    if (i == 2) printf("%d\\n", count);
}
"""
STRUCT = np.dtype([("scale", "i4"), ("shift", "f4")])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("k.clcpp", ""),
        ("k.clcpp", "-cl-opt-disable"),
        ("k.cl", "-cl-std=CLC++"),
        ("k.cl", "-cl-std=clc++2021"),
    ],
)
def test_templates_classes_and_lambdas_run(name, options):
    kernel = gbetui.compile(SOURCE, options, name=name)["k"]
    out = np.zeros(8, np.float32)
    result = kernel.run(8, 8, out, np.array((3, 0.5), STRUCT), check=True)
    i = np.arange(8)
    count = 10 * (8 - i)
    assert (out == np.maximum(i * i + 2 * i + 3, 4) + 3 * (6 + count) + count + 0.5).all()
    assert (result.output, [*result.findings], [*result.notes]) == ("60\n", [], [])


def test_a_struct_has_its_bases_members_but_no_static_ones():
    kernel = gbetui.compile(SOURCE, name="k.clcpp")["k"]
    members = kernel.parameters[1].members
    assert [(each.path, each.offset) for each in members] == [(".scale", 0), (".shift", 4)]


@pytest.mark.parametrize(
    ("options", "version"), [("", 202100), ("-cl-std=CLC++1.0", 100), ("-cl-std=CL2.0", 100)]
)
def test_the_version_has_only_its_own_macro(options, version):
    source = """#ifndef __OPENCL_C_VERSION__
        kernel void k(global int *out) { *out = __OPENCL_CPP_VERSION__; }
        #endif"""
    out = np.zeros(1, np.int32)
    gbetui.compile(source, options, name="k.clcpp")["k"].run(1, 1, out)
    assert out[0] == version


@pytest.mark.parametrize(
    ("declaration", "use", "message", "line"),
    [
        ("namespace a { int f(int); }", "a::f(1)", "a::f is declared but never defined", 2),
        ("int f(int);", "f(1)", "the function f is declared but never defined", 2),
        ("struct A { virtual int f(); };", "0", "virtual functions are not supported", 1),
        (
            "struct A { int n; A() { n = get_work_dim(); } }; global A a;",
            "a.n",
            "whose constructor must run is not supported",
            1,
        ),
    ],
)
def test_errors_name_their_cause(declaration, use, message, line):
    source = f"{declaration}\nkernel void k(global int *out) {{ *out = {use}; }}"
    with pytest.raises(gbetui.Error, match=message) as caught:
        gbetui.compile(source, name="k.clcpp")
    assert caught.value.line == line


def test_llvms_passes_are_shown(command, tmp_path):
    saved(tmp_path, "k.clcpp", SOURCE)
    assert "SROA" in command("dump", "k.clcpp", "--passes").out


def test_a_type_can_shed_its_address_space():
    source = """kernel void k(global int *out) {
        __remove_address_space<global int>::type copy = *out;
        *out = copy + 1;
    }"""
    out = np.int32([4])
    gbetui.compile(source, name="k.clcpp")["k"].run(1, 1, out)
    assert out[0] == 5
