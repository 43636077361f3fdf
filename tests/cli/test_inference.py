"""What `gbetui run` guesses for the parts of a launch that nobody gave."""

import shlex

import numpy as np
import pytest

from gbetui.document.samples import samples
from tests.inputs import saved

MATRIX_PRODUCT = """
kernel void product(global const float *a, global const float *b, global float *c, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}"""


def test_an_inferred_launch_fits_the_kernel_and_can_be_given_again(gbetui, tmp_path):
    path = saved(tmp_path, "k.cl", MATRIX_PRODUCT)
    ended = gbetui("run", path, "--json")
    assert (ended.status, ended.json["simulated"]) == (0, True)
    side = int(ended.json["launch"]["arguments"]["n"])
    assert ended.json["launch"]["global"] == [side, side]
    a, b, c = (each.reshape(side, side) for each in ended.buffers.values())
    assert c.any()
    assert np.array_equal(c, a @ b)
    again = gbetui("run", path, "--json", *shlex.split(" ".join(ended.json["inferred"])))
    assert (again.json["buffers"], again.json["inferred"]) == (ended.json["buffers"], [])


def test_an_inferred_buffer_grows_to_what_the_kernel_reads(gbetui, tmp_path):
    source = "kernel void k(global int *p, global int *q) { int i = get_global_id(0);"
    ended = gbetui("run", saved(tmp_path, "k.cl", source + "q[i] = p[4 * i + 3]; }"), "--json")
    after = ended.buffers
    assert ended.status == 0
    assert np.array_equal(after["q"], after["p"][3::4])


@pytest.mark.parametrize(
    ("body", "group", "rules"),
    [
        ("t[l + 1] = l; barrier(CLK_LOCAL_MEM_FENCE); *o = t[l + 1];", [16], {"out-of-bounds"}),
        (
            "t[l] = t[l + 8] = l; barrier(CLK_LOCAL_MEM_FENCE); *o = t[l + 8] + t[7 - l];",
            [8],
            set(),
        ),
    ],
)
def test_a_group_shrinks_to_fit_its_tile_but_not_to_hide_an_off_by_one(
    gbetui, tmp_path, body, group, rules
):
    head = "kernel void k(global int *o) { local int t[16]; int l = get_local_id(0);"
    source = f"{head} o += get_global_id(0); {body} }}"
    record = gbetui("run", saved(tmp_path, "k.cl", source), "--json").json
    assert record["launch"]["local"] == group
    assert {finding["rule"] for finding in record["findings"]} == rules


@pytest.mark.parametrize("load", ["vload4(i, p).w", "p[4 * i + 3]"])
def test_the_range_follows_the_elements_that_a_work_item_takes(gbetui, tmp_path, load):
    head = "kernel void k(global const int *p, global int *total) { int i = get_global_id(0);"
    path = saved(tmp_path, "k.cl", f"{head} atomic_add(total, {load}); }}")
    ended = gbetui("run", path, "--arg", "p=ones:1000", "--json")
    assert (ended.status, ended.json["launch"]["global"]) == (0, [250])
    assert ended.buffers["total"][0] == 250


@pytest.mark.parametrize("sample", samples(), ids=lambda sample: sample.path.name)
def test_every_sample_does_something_with_no_set_up(gbetui, sample):
    for kernel in gbetui("check", sample.path, "--json").json["kernels"]:
        record = gbetui("run", sample.path, "--kernel", kernel, "--json").json
        assert record["ending"] == "finished"
        assert [each for each in record["findings"] if each["rule"] == "out-of-bounds"] == []
        assert record["output"] or any(each["changed"] for each in record["buffers"].values())


@pytest.mark.parametrize(
    ("parameters", "body", "wanted"),
    [
        ("int entries", "if (x < entries) o[x] = 1;", {"entries": "64"}),
        ("int across, int down", "if (x < across && y < down) o[y * across + x] = 1;", {}),
        ("int rows, int cols", "if (x < rows) while (cols--) o[x] += cols;", {"rows": "64"}),
        ("int width, int height", "if (x < width * height) o[x] = 1;", {"width": "8"}),
        ("int numNodes", "o[y * numNodes + x] = 1;", {"numNodes": "16"}),
    ],
)
def test_inferred_extents_let_every_work_item_work(gbetui, tmp_path, parameters, body, wanted):
    ids = "int x = get_global_id(0), y = get_global_id(1);"
    saved(tmp_path, "k.cl", f"kernel void k(global int *o, {parameters}) {{ {ids} {body} }}")
    record = gbetui("run", "k.cl", "--json").json
    assert wanted.items() <= record["launch"]["arguments"].items()
    assert record["buffers"]["o"]["changed"] == record["buffers"]["o"]["size"]


def test_an_asynchronous_copy_does_not_make_the_launch_three_dimensional(gbetui, tmp_path):
    source = """kernel void k(global int *d, local int *l) {
        event_t copied = async_work_group_copy(l, d, 16, 0);
        wait_group_events(1, &copied);
        d[get_global_id(0)] = l[15 - get_local_id(0)];
    }"""
    assert "--global 64 " in gbetui("run", saved(tmp_path, "k.cl", source)).out


@pytest.mark.parametrize(
    ("value", "build"),
    [
        ("get_sub_group_id()", "--target gen9"),
        ("get_sub_group_size()", "--simd 32"),
        ("get_local_linear_id()", "--target xe2"),
        ("work_group_scan_inclusive_add(o[i])", "--target xe-lp"),
        ("work_group_reduce_add(o[i])", "--target xe-hpg"),
    ],
)
@pytest.mark.parametrize(
    ("index", "count"), [("get_global_id(0)", 1), ("get_global_id(1) * 32 + get_global_id(0)", 2)]
)
def test_a_group_function_adds_no_dimension(gbetui, tmp_path, value, build, index, count):
    source = f"kernel void k(global int *o) {{ int i = {index}; o[i] = {value}; }}"
    path = saved(tmp_path, "k.cl", source)
    ended = gbetui("run", path, "--options=-cl-std=CL3.0", "--json", *build.split())
    assert len(ended.json["launch"]["global"]) == count


def test_code_without_builtins_shows_a_flattened_id_by_its_group_ids(gbetui, tmp_path):
    source = "kernel void k(global int *o) { o[get_global_id(0)] = get_sub_group_id(); }"
    assert gbetui("build", saved(tmp_path, "k.cl", source), "-o", "k.zebin").status == 0
    assert gbetui("run", "k.zebin", "--json").json["launch"]["global"] == [64]


REDUCTION = """
kernel void sum(global const int *in, global int *total %s) {
    %s
    int l = get_local_id(0);
    t[l] = in[get_global_id(0)];
    for (int s = %s / 2; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < s) t[l] += t[l + s];
    }
    if (l == 0) atomic_add(total, t[0]);
}"""


@pytest.mark.parametrize("count", [1000, 96, 77])
@pytest.mark.parametrize("tile", [(", local int *t", ""), ("", "local int t[256];")])
def test_a_group_that_cooperates_is_a_power_of_two(gbetui, tmp_path, count, tile):
    saved(tmp_path, "k.cl", REDUCTION % (*tile, "get_local_size(0)"))
    ended = gbetui("run", "k.cl", "--arg", f"in=ones:{count}", "--json")
    assert (ended.status, ended.buffers["total"][0]) == (0, count)


def test_a_guessed_group_that_leaves_its_tile_unset_is_a_finding(gbetui, tmp_path):
    saved(tmp_path, "k.cl", REDUCTION % ("", "local int t[256];", 256))
    ended = gbetui("run", "k.cl", "--arg", "in=ones:1000")
    assert ended.status == 1
    assert "uninitialized" in ended.out
    assert "rests on a guess: --local 8" in ended.out


def test_byte_offsets_and_strides_make_a_dense_layout(gbetui, tmp_path):
    source = """kernel void k(global char *a, ulong p, global char *b, ulong q, ulong s, ulong t) {
        size_t at = get_global_id(0) * s + get_global_id(1) * t;
        *(global float *)(b + q + at) = *(global float *)(a + p + at) + 1;
    }"""
    ended = gbetui("run", saved(tmp_path, "k.cl", source), "--check", "--json")
    assert ended.status == 0
    wanted = {"p": "0", "q": "0", "s": "4", "t": "64"}
    assert wanted.items() <= ended.json["launch"]["arguments"].items()
    assert ended.buffers["b"].size == 256
    assert np.array_equal(ended.buffers["b"], ended.buffers["a"] + 1)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("o[z - i] = 1;", "63"),
        ("o[z - 1 - i] = 1;", "64"),
        ("for (int j = 0; j < 8; j++) o[i * z + j] = 1;", "8"),
        ("*(global int *)((global char *)(c[0] < 99 ? o : c) + z + 4 * i) = 1;", "0"),
    ],
)
def test_an_integer_is_guessed_from_its_place_in_an_address(gbetui, tmp_path, body, wanted):
    head = "kernel void k(global int *o, global int *c, int z) { int i = get_global_id(0);"
    ended = gbetui("run", saved(tmp_path, "k.cl", head + body + "}"), "--json")
    assert (ended.status, ended.json["launch"]["arguments"]["z"]) == (0, wanted)


def copying(tmp_path, body):
    head = "kernel void k(global const int *x, global int *y, int n) { int i = get_global_id(0);"
    return saved(tmp_path, "k.cl", head + body + "}")


@pytest.mark.parametrize(
    ("body", "options", "place"),
    [
        ("if (i < n) y[i + 1] = x[i];", ["--arg", "x=range:64", "--arg", "n=64"], "y[64]"),
        ("if (i < n) y[i + 3] = x[i];", ["--check"], "y[64]"),
        ("if (i < n) y[i] = x[i + 1];", [], "x[64]"),
        ("if (i < n) y[3 * i + 3] = x[i];", [], "y[192]"),
        ("if (i <= n) y[i] = 1;", ["--global", "128", "--arg", "n=100"], "y[100]"),
    ],
)
def test_a_guessed_buffer_does_not_grow_to_hide_an_overrun(gbetui, tmp_path, body, options, place):
    ended = gbetui("run", copying(tmp_path, body), *options, "--json")
    (finding,) = ended.json["findings"]
    assert (ended.status, finding["rule"]) == (1, "out-of-bounds")
    assert place in finding["message"]
    assert f"rests on a guess: --arg {place[0]}=" in finding["message"]


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = x[i] + x[i + 1] + x[i + 2];",
        "for (int j = x[i]; j < x[i + 1]; j++) y[j] = i;",
        "y[x[i] * 5] = 1;",
    ],
)
def test_windows_row_starts_and_scattered_writes_get_their_room(gbetui, tmp_path, body):
    assert gbetui("run", copying(tmp_path, body)).status == 0


def test_a_finding_on_given_values_names_no_guess(gbetui, tmp_path):
    path = copying(tmp_path, "y[i + 1] = 1;")
    ended = gbetui("run", path, "--global", "64", "--arg", "y=zeros:64")
    assert ended.status == 1
    assert "rests on" not in ended.out


def test_a_struct_that_only_offsets_addresses_is_zero(gbetui, tmp_path):
    source = """typedef struct { ulong v[1]; } id;
    kernel void k(global float *p, id offset) { p[offset.v[0] + get_global_id(0)] *= 2; }"""
    ended = gbetui("run", saved(tmp_path, "k.cl", source), "--json")
    assert (ended.status, ended.json["launch"]["arguments"]["offset"]) == (0, "zeros:1")


def test_an_inferred_group_fills_a_thread_of_32_lanes(gbetui, tmp_path):
    source = """__attribute__((intel_reqd_sub_group_size(32)))
    kernel void k(global int *out) { out[get_global_id(0)] = sub_group_reduce_add(1); }"""
    ended = gbetui("run", saved(tmp_path, "k.cl", source), "--json")
    assert set(ended.buffers["out"]) == {32}


def test_a_bytewise_copy_of_the_header_reads_no_group_id(gbetui, tmp_path):
    source = "kernel void k(global int *o) {\n o[get_global_id(0)] = 1;\n}"
    listing = gbetui("dump", saved(tmp_path, "k.cl", source), "--stage", "asm").out
    first = "(W) or (1) cr0.0"
    assert first in listing
    copy = "(W) mov (1) r100.0<2>:b r0.28<0;1,0>:b\n"
    path = saved(tmp_path, "copy.asm", listing.replace(first, copy + first, 1))
    assert gbetui("run", path, "--json").json["launch"]["global"] == [64]
