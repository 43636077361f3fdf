"""What `gbetui run` guesses for the parts of a launch that nobody gave."""

import shlex

import numpy as np
import pytest

from gbetui.samples import samples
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
