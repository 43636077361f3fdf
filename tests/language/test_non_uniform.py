"""Work-groups that are short at the end of the range."""

import numpy as np
import pytest

import gbetui
from backend.encode.binaries import read_binary
from tests.encode.ocloc import compiled
from tests.language.agreeing import CL2, CL3, assert_agree, assert_gives, on_each_target

SOURCE = """
kernel void k(global int *out) {
    local int tile[256];
    int own = get_local_linear_id(), count = 1;
    out += 13 * get_global_linear_id();
    for (int d = 0; d < 3; d++) {
        out[d] = get_global_id(d);
        out[3 + d] = 100 * get_local_size(d) + get_enqueued_local_size(d);
        out[6 + d] = 100 * get_num_groups(d) + get_group_id(d);
        count *= get_local_size(d);
    }
    tile[own] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[9] = tile[count - 1 - own];
    out[10] = work_group_reduce_add(1);
    out[11] = work_group_scan_exclusive_add(1);
    out[12] = work_group_reduce_add(get_sub_group_local_id() ? 0 : get_sub_group_size());
}"""
LAUNCHES = [((70,), (64,)), ((5,), (48,)), ((19, 7), (16, 4)), ((9, 7, 5), (6, 4, 3))]


def _wanted(whole, group):
    whole, group = (np.array([*each, 1, 1][:3]) for each in (whole, group))
    ids = np.indices(whole[::-1]).reshape(3, -1)[::-1].T
    size = np.minimum(group, whole - ids // group * group)
    x, y, z = (ids % group).T
    own = x + size[:, 0] * (y + size[:, 1] * z)
    count = size.prod(axis=1)
    counts = 100 * -(-whole // group) + ids // group
    columns = [ids, 100 * size + group, counts, count - 1 - own, count, own, count]
    return np.column_stack(columns).astype(np.int32)


@on_each_target
@pytest.mark.parametrize("sizes", LAUNCHES, ids=str)
def test_each_work_item_knows_its_group(sizes, target, tmp_path):
    wanted = _wanted(*sizes)
    # ocloc 22.43 scans in the order of the threads, and lets Xe-HPG fill those y first.
    witnesses = () if target == "xe-hpg" and len(sizes[0]) > 1 else ("ocloc",)
    assert_agree(SOURCE, sizes, [0 * wanted], [wanted], target, tmp_path, witnesses=witnesses)


@pytest.mark.parametrize("stage", ["gbe", "asm"])
def test_a_listing_keeps_the_permission(stage):
    text = gbetui.compile(SOURCE, CL3)["k"].listing(stage)
    wanted = _wanted(*LAUNCHES[2])
    assert_gives(gbetui.compile(text, name=f"k.{stage}")["k"], LAUNCHES[2], [0 * wanted], [wanted])


@pytest.mark.parametrize(
    ("options", "is_uniform"),
    [("", True), (CL3, False), (f"{CL2} -cl-uniform-work-group-size", True)],
)
def test_the_build_options_decide(options, is_uniform, tmp_path, command):
    source = "kernel void k(global int *o) { o[get_global_id(0)] = 1; }"
    path = tmp_path / "k.cl"
    path.write_text(source)
    (tmp_path / "k.zebin").write_bytes(gbetui.load(path, options).binary)
    for data in (
        (tmp_path / "k.zebin").read_bytes(),
        compiled(source, "-options", options or "-w"),
    ):
        (kernel,) = read_binary(data, "k")
        assert kernel.executable.interface.has_uniform_groups == is_uniform
    result = command("run", str(tmp_path / "k.zebin"), "--global", "20", "--local", "16")
    assert ("not a multiple of the local size 16" in result.err) == is_uniform


def test_findings_and_the_debugger_name_the_work_items_of_a_short_group():
    source = "kernel void k(global int *o) {\nint i = get_global_linear_id();\no[i] = i; }"
    kernel = gbetui.compile(source, CL2)["k"]
    sizes = (19, 7), (16, 4)
    (finding,) = kernel.run(*sizes, np.zeros(19 * 7 - 1, np.int32)).findings
    assert finding.work_item == (18, 6)
    session = kernel.debug(*sizes, np.zeros(19 * 7, np.int32))
    session.follow((17, 5))
    (thread,) = session.threads
    assert [*filter(None, thread.work_items)] == [(x, y) for y in (4, 5, 6) for x in (16, 17, 18)]
