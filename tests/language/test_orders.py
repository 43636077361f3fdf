"""The check for races follows releases and acquires."""

import numpy as np
import pytest

from tests.compiler.helpers import checked_kernel
from tests.language.agreeing import CL2, SIMD, intel_program, on_each_target

NAMES = """
#define RELAXED memory_order_relaxed
#define ACQUIRE memory_order_acquire
#define RELEASE memory_order_release
#define ACQ_REL memory_order_acq_rel
#define GROUP memory_scope_work_group
#define DEVICE memory_scope_device
#define GLOBAL CLK_GLOBAL_MEM_FENCE
#define LOCAL CLK_LOCAL_MEM_FENCE
#define load atomic_load_explicit
#define store atomic_store_explicit
#define add atomic_fetch_add_explicit
#define fence atomic_work_item_fence
"""


def _source(body):
    return f"""{NAMES}
    kernel void k(global int *data, global atomic_int *flag, global int *out) {{
        int i = get_global_id(0), l = get_local_id(0), g = get_group_id(0);
        local int tile[64];
        local atomic_int near;
        if (l == 0) atomic_init(&near, 0);
        barrier(LOCAL);
        {body}
    }}"""


def _races(kernel, groups=4):
    size = 64 * groups
    arrays = [np.zeros(size, np.int32) for _ in range(3)]
    result = kernel.run(size, 64, *arrays, check=True, step_limit=2_000_000)
    assert result.ending == "finished" and not result.notes
    assert {each.rule for each in result.findings} <= {"data-race"}, result.findings
    return [each.message for each in result.findings]


def _hand_over(publish, wait, reader=70, place="data[0]"):
    return f"""if (i == 1) {{ {place} = 5; {publish}; }}
    if (i == {reader}) {{ {wait}; *out = {place}; }}"""


def _locked(take, free):
    return f"""for (bool done = false; !done;) {{
        int open = 0;
        if (atomic_compare_exchange_strong_explicit(flag, &open, 1, {take}, RELAXED)) {{
            data[0] += 1; store(flag, 0, {free}); done = true;
        }}
        mem_fence(0);
    }}"""


def _last_group(order, first_flags="GLOBAL", second_flags="GLOBAL"):
    return f"""data[i] = i; barrier({first_flags});
    if (l == 0) tile[0] = add(flag, 1, {order}) == get_num_groups(0) - 1;
    barrier(LOCAL | {second_flags});
    if (tile[0]) for (int n = 0; n < g; n++) out[l] += data[64 * n + 63 - l];"""


RELEASE = "store(flag, 1, RELEASE)"
ACQUIRE = "while (!load(flag, ACQUIRE)) {}"
SET = "store(flag, 1, RELAXED)"
SEE = "while (!load(flag, RELAXED)) {}"
RELAY = "if (i == 40) {{ {}; {}; }}"
SECOND = "while (!load(flag + 1, ACQUIRE)) {}"
LOCALLY = "store(&near, 1, {}, GROUP)", "while (!load(&near, {}, GROUP)) {{}}"

CLEAN = {
    "release and acquire": _hand_over(RELEASE, ACQUIRE),
    "the default order": _hand_over("atomic_store(flag, 1)", "while (!atomic_load(flag)) {}"),
    "fences": _hand_over(
        f"fence(GLOBAL, RELEASE, DEVICE); {SET}", f"{SEE}; fence(GLOBAL, ACQUIRE, DEVICE)"
    ),
    "a fence and an acquire": _hand_over(f"fence(GLOBAL, RELEASE, DEVICE); {SET}", ACQUIRE),
    "old fences in a group": _hand_over(
        f"write_mem_fence(GLOBAL); {SET}", f"{SEE}; read_mem_fence(GLOBAL)", 40
    ),
    "local memory": _hand_over(
        LOCALLY[0].format("RELEASE"), LOCALLY[1].format("ACQUIRE"), 40, "tile[3]"
    ),
    "through a third": RELAY.format(ACQUIRE, "store(flag + 1, 1, RELEASE)")
    + _hand_over(RELEASE, SECOND),
    "past an update": RELAY.format(SEE, "add(flag, 1, RELAXED)") + _hand_over(RELEASE, ACQUIRE),
    "a lock": _locked("ACQUIRE", "RELEASE"),
    "the last group sums up": _last_group("ACQ_REL"),
    "a load beside plain reads": "out[i] = load(flag, RELAXED) + *(global int *)flag;",
}
RACING = {
    "relaxed": _hand_over(SET, SEE),
    "no release": _hand_over(SET, ACQUIRE),
    "no acquire": _hand_over(RELEASE, SEE),
    "a narrow release": _hand_over("store(flag, 1, RELEASE, GROUP)", ACQUIRE),
    "a narrow acquire": _hand_over(RELEASE, "while (!load(flag, ACQUIRE, GROUP)) {}"),
    "a write after the release": _hand_over(f"{RELEASE}; data[0] = 6", ACQUIRE),
    "a neighbour's write": "if (i == 2) data[0] = 5; mem_fence(0);"
    + _hand_over(RELEASE, ACQUIRE, place="data[1]").replace("*out =", "*out = *data +"),
    "a fence for other memory": _hand_over(f"fence(LOCAL, RELEASE, DEVICE); {SET}", ACQUIRE),
    "a fence too early": _hand_over(RELEASE, f"fence(GLOBAL, ACQUIRE, DEVICE); {SEE}"),
    "a local flag for global data": _hand_over(
        LOCALLY[0].format("RELEASE"), LOCALLY[1].format("ACQUIRE"), 40
    ),
    "relaxed in local memory": _hand_over(
        LOCALLY[0].format("RELAXED"), LOCALLY[1].format("RELAXED"), 40, "tile[3]"
    ),
    "through a relaxed third": RELAY.format(SEE, "store(flag + 1, 1, RELEASE)")
    + _hand_over(RELEASE, SECOND),
    "past a store": RELAY.format(SEE, "store(flag, 2, RELAXED)") + _hand_over(RELEASE, ACQUIRE),
    "a relaxed lock": _locked("RELAXED", "RELAXED"),
    "a lock that is not released": _locked("ACQUIRE", "RELAXED"),
    "the last group, relaxed": _last_group("RELAXED"),
    "the last group, with no fence before": _last_group("ACQ_REL", first_flags="LOCAL"),
    "the last group, with no fence after": _last_group("ACQ_REL", second_flags="0"),
    "a work-group function for a barrier": "data[i] = 1; int n = work_group_any(l);"
    "out[i] = data[i ^ 63] + n;",
}


@on_each_target
@pytest.mark.parametrize("case", CLEAN)
def test_what_is_ordered_is_clean(case, target):
    assert not _races(checked_kernel(_source(CLEAN[case]), CL2, target=target, simd=SIMD))


@on_each_target
@pytest.mark.parametrize("case", RACING)
def test_what_is_not_is_a_race(case, target):
    races = _races(checked_kernel(_source(RACING[case]), CL2, target=target, simd=SIMD))
    assert races and all("data[" in each or "tile[3]" in each for each in races)


@on_each_target
@pytest.mark.parametrize("case", ["release and acquire", "local memory", "the last group sums up"])
def test_intels_fences_show_the_order(case, target, tmp_path):
    assert not _races(intel_program(_source(CLEAN[case]), CL2, target, tmp_path)["k"])


@on_each_target
def test_intels_relaxed_code_races(target, tmp_path):
    assert _races(intel_program(_source(RACING["relaxed"]), CL2, target, tmp_path)["k"])


def test_a_long_chain_of_releases_is_followed_to_its_start():
    body = "if (i == 0) *data = 1; barrier(GLOBAL); atomic_fetch_add(flag, 1); out[i] = *data;"
    assert not _races(checked_kernel(_source(body), CL2), groups=2000)
