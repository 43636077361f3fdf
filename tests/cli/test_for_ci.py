"""What a build server asks for: many files, resources, expected buffers and SARIF."""

import json

import numpy as np
import pytest

from tests.tools import require_tool

SCALE = "kernel void scale(global float *x, float a) {\n x[get_global_id(0)] *= a;\n}\n"
PAST_THE_END = "kernel void past(global int *x) {\n x[get_global_id(0) + 1] = 1;\n}\n"
ILLEGAL = "mov (8) r2.0<1>:d 1:d\nadd (8) r6.0<1>:d r4.0<8;8,1>:d r5.0<16;16,1>:d\n"
SPILLING = """kernel void spilling(global float *a) {
    float v[130];
    size_t i = get_global_id(0);
    _Pragma("unroll") for (int n = 0; n < 130; n++) v[n] = a[i + 64 * n];
    barrier(CLK_GLOBAL_MEM_FENCE);
    _Pragma("unroll") for (int n = 0; n < 130; n++) a[i + 64 * n] = v[129 - n];
}
"""
RUN = ("run", "scale.cl", "--global", 4, "--arg", "x=1,2,3,4", "--arg", "a=0.1")
SCALED = np.float32([1, 2, 3, 4]) * np.float32(0.1)


@pytest.fixture(autouse=True)
def _files(tmp_path):
    files = {"scale.cl": SCALE, "past end.cl": PAST_THE_END, "bad.asm": ILLEGAL}
    files |= {"spilling.cl": SPILLING, "broken.cl": "\nkernel void k() { y; }"}
    files |= {"library.cl": "int twice(int x) { return 2 * x; }"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)


def test_check_goes_on_after_a_bad_file(gbetui):
    ended = gbetui("check", "broken.cl", "missing.cl", "scale.cl", "bad.asm", "--json")
    report = ended.json
    assert ended.status == 2 and report["kernels"] == ["scale", "bad"]
    places = [(each["file"], each["line"]) for each in report["errors"]]
    assert places == [("broken.cl", 2), ("missing.cl", None)]
    assert {(each["input"], each["line"]) for each in report["findings"]} == {("bad.asm", 2)}


def test_the_table_leaves_standard_output_to_the_findings(gbetui):
    ended = gbetui("check", "scale.cl", "bad.asm", "library.cl")
    assert ended.status == 1 and ended.out.startswith("bad.asm:2: width-le-exec-size")
    assert "scale" not in ended.out and "library.cl: note: it has no kernel" in ended.err
    last_row = ended.err.splitlines()[-1].split()
    assert last_row == ["bad.asm:", "bad", "gen9", "8", "4/128", "0", "B", "2", "32", "B"]
    assert gbetui("check", "library.cl").status == 2


def test_spills_are_counted_as_the_listing_shows_them(gbetui):
    built = gbetui("build", "spilling.cl", "--simd", 8, "-o", "k.bin", "--json")
    (used,) = built.json["resources"]
    listing = gbetui("dump", "k.bin").out
    assert used["spills"] == listing.count("to scratch memory") > 0
    assert used["fills"] == listing.count("from scratch memory")
    assert used["spilled_bytes"] == 32 * used["spills"]
    assert built.status == 0 and built.err.startswith("spilling.cl:4: warning: spilling spills")
    (reopened,) = gbetui("check", "k.bin", "--json").json["resources"]
    assert reopened == used | {"input": "k.bin"}
    assert gbetui("build", "scale.cl", "-o", "k.bin").err == ""


def test_spills_of_ocloc_are_found(gbetui):
    require_tool("ocloc")
    built = gbetui("build", "spilling.cl", "--compiler", "ocloc", "-o", "k.bin")
    assert built.status == 0 and "spilling.cl:4: warning: spilling spills" in built.err


def next_floats(values, steps):
    return (values.view(np.int32) + steps).view(np.float32)


@pytest.mark.parametrize(
    ("expected", "options", "status"),
    [
        (SCALED, ("--ulp", 0), 0),
        (SCALED.astype(">f4").reshape(2, 2), ("--ulp", 0), 0),
        (SCALED.view(np.uint8), (), 0),
        (np.float64([0.1, 0.2, 0.3, 0.4]), (), 0),
        (next_floats(SCALED, 16), (), 0),
        (next_floats(SCALED, 17), (), 1),
        (next_floats(SCALED, 1), ("--ulp", 0), 1),
        (SCALED * 1.001, ("--rtol", 0.002), 0),
        (SCALED * 1.001, ("--rtol", 0.0005), 1),
        (SCALED + 0.01, ("--atol", 0.02), 0),
        (SCALED + 0.01, ("--atol", 0.005), 1),
        (SCALED * np.nan, ("--atol", 1e30), 1),
        (SCALED * np.inf, ("--rtol", 1), 1),
    ],
)
def test_expected_floats(gbetui, expected, options, status):
    np.savez("want.npz", x=expected)
    ended = gbetui(*RUN, "--expect", "want.npz", *options, "--json")
    assert ended.status == status and ended.json["expected"]["agrees"] == (status == 0)


def test_a_difference_is_named_with_the_tolerance(gbetui):
    np.savez("want.npz", x=[0.1, 0.2, 0.5, 0.4])
    assert gbetui(*RUN, "--expect", "want.npz").out.endswith(
        "the run differs from want.npz; floats may differ by 16 ULP\n"
        "  x: 1 of 4 values differs, by at most 0.2\n"
        "    x[2]: got 0.3, expected 0.5\n"
    )


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ("kernel void k(global float3 *v) { v[get_global_id(0)] += 1; }", ("--arg", "v=v.npy")),
        ("typedef struct { int n; float x; } S; kernel void k(global S *s) { s->n++; }", ()),
        ("kernel void k(write_only image2d_t m) { write_imagef(m, (int2)(0), 0.5f); }", ()),
    ],
)
def test_what_a_run_saves_is_what_it_expects(gbetui, tmp_path, source, arguments):
    np.save("v.npy", np.ones((4, 3), np.float32))
    (tmp_path / "k.cl").write_text(source)
    run = ("run", "k.cl", "--global", 1, *arguments)
    assert gbetui(*run, "--out", "want.npz").status == 0
    assert gbetui(*run, "--expect", "want.npz", "--ulp", 0).status == 0
    (tmp_path / "k.cl").write_text(source.replace("+", "-").replace("0.5f", "0.25f"))
    assert gbetui(*run, "--expect", "want.npz").status == 1


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"arr_0": SCALED}, (), "has an array 'arr_0', and the run has no such buffer"),
        ({}, (), "holds no array"),
        ({"x": SCALED[:3]}, (), "x has 3 values here, and 4 in the run"),
        ({"x": np.array([None])}, (), "not a whole .npz file"),
        ({"x": np.array(["a", "b", "c", "d"])}, (), "holds text"),
        ({"x": SCALED}, ("--out", "want.npz"), "would overwrite the input want.npz"),
        ({"x": SCALED}, ("--sarif", "want.npz"), "would overwrite the input want.npz"),
        ({"x": SCALED}, ("--sarif", "a.npz", "--out", "./a.npz"), "name the same place"),
        ({"x": SCALED}, ("--atol", "nan"), "no finite number"),
    ],
)
def test_an_expectation_that_cannot_be_used(gbetui, arrays, options, message):
    np.savez("want.npz", **arrays)
    ended = gbetui(*RUN, "--expect", "want.npz", *options)
    assert ended.status == 2 and message in ended.err


def test_expected_integers_are_never_rounded(gbetui):
    run = ("run", "past end.cl", "--global", 1, "--arg", "x=0,0", "--expect", "want.npz")
    for values, status in (([0, 1], 0), ([0, 2], 1), ([0, 1.25], 2), ([0, 1 + 2**32], 2)):
        np.savez("want.npz", x=values)
        assert gbetui(*run, "--atol", 5).status == status


def only_run(text):
    log = json.loads(text)
    assert log["version"] == "2.1.0"
    (run,) = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    for result in run["results"]:
        rule = rules[result["ruleIndex"]]
        assert rule["id"] == result["ruleId"] and rule["shortDescription"]["text"]
    return run


def place_of(result):
    place = result["locations"][0]["physicalLocation"]
    return place["artifactLocation"]["uri"], place.get("region", {}).get("startLine")


def test_sarif_of_check(gbetui, tmp_path):
    gbetui("build", "bad.asm", "--force", "-o", "bad.bin")
    ended = gbetui("check", tmp_path / "bad.asm", "bad.bin", "broken.cl", "--sarif", "-")
    run = only_run(ended.out)
    assert {*map(place_of, run["results"])} == {("bad.asm", 2), ("bad.bin", None)}
    (invocation,) = run["invocations"]
    assert not invocation["executionSuccessful"]
    assert [*map(place_of, invocation["toolExecutionNotifications"])] == [("broken.cl", 2)]
    assert only_run(gbetui("check", "scale.cl", "--sarif", "-").out)["results"] == []
    assert gbetui("check", "scale.cl", "bad.bin", "--sarif", "bad.bin").status == 2


def test_sarif_of_run(gbetui, tmp_path):
    ended = gbetui("run", "past end.cl", "--global", 4, "--arg", "x=zeros:4", "--sarif", "r.sarif")
    (result,) = only_run((tmp_path / "r.sarif").read_text())["results"]
    assert ended.status == 1 and result["message"]["text"] in ended.out
    assert (result["ruleId"], *place_of(result)) == ("out-of-bounds", "past%20end.cl", 2)
