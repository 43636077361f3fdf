"""The work-group functions, and the extensions for sub-groups."""

import numpy as np
import pytest

from tests.builtins.running import TYPES
from tests.language.agreeing import SIMD, assert_agree, on_each_target, skip_without

GROUP = (7, 3, 2)  # the last thread is not full
ITEMS = 42
WIDTH = SIMD or 16
LANES = np.arange(ITEMS) % WIDTH
THREADS = np.arange(ITEMS) // WIDTH
EVERYONE = np.ones(ITEMS, bool)
SOME = np.arange(ITEMS) * 5 % 7 > 1  # those that take the branch

FUNCTIONS = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "mul": np.multiply,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
}
SPANS = {"reduce": ITEMS, "scan_inclusive": 1, "scan_exclusive": 0}  # how far past its own item


def _values(type):
    """Floats are small powers of two, so that sums and products are exact in any order."""
    random = np.random.default_rng(2)
    dtype = np.dtype(TYPES[type])
    if dtype.kind == "f":
        return random.choice([-2, -1, 1, 1, 0.5, 2], ITEMS).astype(dtype)
    return np.frombuffer(random.bytes(ITEMS * dtype.itemsize), dtype) | dtype.type(1)


def _identity(name, dtype):
    limits = np.iinfo(dtype) if dtype.kind != "f" else None
    if name in ("min", "max"):
        ends = (limits.max, limits.min) if limits else (np.inf, -np.inf)
        return dtype.type(ends[name == "max"])
    return np.array({"mul": 1, "and": -1, "logical_and": 1}.get(name, 0)).astype(dtype)[()]


def _folded(x, name, kind, teams, running):
    results = np.zeros_like(x)
    for item in range(ITEMS):
        members = running & (teams == teams[item]) & (np.arange(ITEMS) < item + SPANS[kind])
        dtype = bool if "logical" in name else x.dtype
        results[item] = FUNCTIONS[name].reduce(
            x[members], dtype=dtype, initial=_identity(name, x.dtype)
        )
    return results


def _check(type, x, cases, running, target, folder, witnesses=("ocloc",)):
    skip_without(target, type)
    stores = "\n".join(f"out[{n * ITEMS} + i] = {each};" for n, each in enumerate(cases))
    condition = "true" if running is EVERYONE else "i * 5 % 7 > 1"
    source = f"""
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    __attribute__((intel_reqd_sub_group_size({WIDTH})))
    kernel void k(global const {type} *in, global {type} *out) {{
        uint i = get_local_linear_id(), lane = get_sub_group_local_id();
        {type} x = in[i];
        if ({condition}) {{ {stores} }}
    }}"""
    wanted = np.ma.zeros((len(cases), ITEMS), x.dtype)
    for row, values in enumerate(cases.values()):
        wanted[row] = values
    wanted[:, ~running] = np.ma.masked
    args = [x, np.zeros(wanted.shape, x.dtype)]
    assert_agree(source, (GROUP, GROUP), args, [wanted], target, folder, witnesses=witnesses)


@on_each_target
@pytest.mark.parametrize("type", ["int", "ulong", "half", "float", "double"])
def test_work_group_functions(type, target, tmp_path):
    x = _values(type)
    cases = {
        f"work_group_{kind}_{name}(x)": _folded(x, name, kind, 0 * THREADS, EVERYONE)
        for kind in SPANS
        for name in ("add", "min", "max")
    }
    cases |= {
        "work_group_broadcast(x, 5, 1, 1)": x[33],
        "work_group_any(i == 40) != 0": 1,
        "work_group_any(i == 50)": 0,
        "work_group_all(i + 1) != 0": 1,
        "work_group_all(i != 17)": 0,
    }
    _check(type, x, cases, EVERYONE, target, tmp_path)


@on_each_target
@pytest.mark.parametrize("type", ["char", "ushort"])
def test_narrow_types(type, target, tmp_path):
    x = _values(type)
    cases = {
        f"{prefix}sub_group_{kind}_{name}(x)": _folded(x, name, kind, THREADS, EVERYONE)
        for prefix in ("", "intel_")
        for kind in SPANS
        for name in ("add", "min", "max")
    }
    second = x[THREADS * WIDTH + 1]
    cases |= {
        f"sub_group_broadcast(({type}3)(1, 2, x), 1).z": second,
        "intel_sub_group_broadcast(x, 1)": second,
        f"intel_sub_group_shuffle_xor(({type}4)x, 1).w": x[np.arange(ITEMS) ^ 1],
    }
    _check(type, x, cases, EVERYONE, target, tmp_path)


@on_each_target
@pytest.mark.parametrize("type", ["uchar", "int", "long", "float"])
def test_arithmetic_in_a_branch(type, target, tmp_path):
    x = _values(type)
    names = list(FUNCTIONS)[: {"float": 4, "int": None}.get(type, 7)]
    x = x * (np.arange(ITEMS) % 11 != 5).astype(x.dtype) if type == "int" else x
    cases = {
        f"sub_group_non_uniform_{kind}_{name}(x)": _folded(x, name, kind, THREADS, SOME)
        for kind in SPANS
        for name in names
    }
    if type == "long":  # from Xe on, ocloc makes its clusters of the running lanes alone
        _check(type, x, cases, SOME, target, tmp_path)
        cases = {}
    for name, size in zip(names, [4, 1, 8, 2] * 3, strict=False):
        clusters = np.arange(ITEMS) // size
        cases[f"sub_group_clustered_reduce_{name}(x, {size})"] = _folded(
            x, name, "reduce", clusters, SOME
        )
    _check(type, x, cases, SOME, target, tmp_path, () if type == "long" else ("ocloc",))


@on_each_target
def test_votes_and_ballots(target, tmp_path):
    x = _values("uint")
    own = (1 << LANES).astype(np.uint32)
    below = own - 1
    whole = np.uint32((1 << WIDTH) - 1)
    ballot = _folded(own * (x >> 31), "or", "reduce", THREADS, SOME)
    running = _folded(own, "or", "reduce", THREADS, SOME)
    first = np.bitwise_count((running & -running) - 1)
    present = _folded(own, "or", "reduce", THREADS, EVERYONE)
    cases = {
        "sub_group_elect() != 0": first == LANES,
        "sub_group_non_uniform_any(i == 20) != 0": THREADS[20] == THREADS,
        "sub_group_non_uniform_all(i != 2) != 0": THREADS != 0,
        "sub_group_non_uniform_all_equal(i * 5 % 7 > 1) != 0": 1,
        "sub_group_non_uniform_all_equal(i == 20 ? 1.0f : 2.0f) != 0": THREADS[20] != THREADS,
        "sub_group_broadcast_first(x)": x[THREADS * WIDTH + first],
        "sub_group_ballot(x >> 31).x": ballot,
        "sub_group_ballot(1).y": 0,
        "sub_group_inverse_ballot((uint4)0x1234) != 0": own & 0x1234 != 0,
        "sub_group_ballot_bit_extract((uint4)x, 5) != 0": x >> 5 & 1,
        "sub_group_ballot_bit_count((uint4)(x & 0x3FF, 0, 0, 0))": np.bitwise_count(x & 0x3FF),
        "sub_group_ballot_inclusive_scan((uint4)x)": np.bitwise_count(x & (below | own)),
        "sub_group_ballot_exclusive_scan((uint4)x)": np.bitwise_count(x & below),
        "sub_group_ballot_find_lsb(sub_group_ballot(1))": first,
        "sub_group_ballot_find_msb(sub_group_ballot(1))": np.log2(running).astype(int),
        "get_sub_group_eq_mask().x": own,
        "get_sub_group_lt_mask().x": below,
        "get_sub_group_le_mask().x": below | own,
        "get_sub_group_gt_mask().x & sub_group_ballot(1).x": running & ~(below | own),
        "get_sub_group_ge_mask().x & sub_group_ballot(1).x": running & ~below,
    }
    _check("uint", x, cases, SOME, target, tmp_path)
    only_ours = {
        "get_sub_group_ge_mask().x": whole & ~below,
        "sub_group_ballot_bit_count((uint4)x)": np.bitwise_count(x & present),
    }
    _check("uint", x, only_ours, SOME, target, tmp_path, witnesses=())


def _read(x, lanes):
    """Masked where there is no such lane."""
    items = THREADS * WIDTH + lanes
    is_absent = (lanes < 0) | (lanes >= WIDTH) | (items >= ITEMS)
    return np.ma.masked_where(is_absent, x[np.where(is_absent, 0, items)])


@on_each_target
@pytest.mark.parametrize("type", ["short", "ulong"])
def test_shuffles(type, target, tmp_path):
    x = _values(type)
    cases = {
        "sub_group_shuffle(x, lane * 3 % 2)": _read(x, LANES * 3 % 2),
        "sub_group_shuffle_xor(x, 1)": _read(x, LANES ^ 1),
        "({ __auto_type y = sub_group_shuffle_up(x, 2); lane > 1 ? y : 0; })": _read(x, LANES - 2),
        "({ __auto_type y = sub_group_shuffle_down(x, 3); i < 39 ? y : 0; })": _read(x, LANES + 3),
        "sub_group_non_uniform_broadcast(x, 1)": _read(x, 0 * LANES + 1),
    }
    _check(type, x, cases, EVERYONE, target, tmp_path)
    rotations = {  # which ocloc lacks
        "({ __auto_type y = sub_group_rotate(x, -3); i < 32 ? y : x; })": np.where(
            np.arange(ITEMS) < 32, _read(x, (LANES - 3) % WIDTH), x
        ),
        "({ __auto_type y = sub_group_clustered_rotate(x, 1, 4); i < 41 ? y : 0; })": _read(
            x, LANES & ~3 | LANES + 1 & 3
        ),
    }
    _check(type, x, rotations, EVERYONE, target, tmp_path, witnesses=())
