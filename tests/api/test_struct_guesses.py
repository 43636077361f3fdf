"""What inference gives a struct whose members differ in type."""

import numpy as np
import pytest

from backend.abi.signature import Parameter, ParameterKind
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.run.data.values import argument_value
from gbetui.run.resolve import first_guess
from gbetui.run.spec import LaunchError, LaunchSpec
from tests.inputs import saved

SOURCE = """typedef struct { float mass; int hits[2]; char kind; bool live; double at; } Body;
typedef struct { float mass; int hits[2]; } Pair;
kernel void k(global const Body *p, Pair one, global float *out) {
    Body b = p[get_global_id(0)];
    out[get_global_id(0)] = b.mass * b.hits[1] + b.at * b.kind + one.mass * one.hits[0];
}"""
FIELDS = [("mass", "f4"), ("hits", "2i4"), ("kind", "i1"), ("live", "u1"), ("at", "f8")]
BODY = np.dtype(FIELDS, align=True)


def test_each_member_gets_small_numbers_of_its_own_type(tmp_path):
    unit = open_file(str(saved(tmp_path, "k.cl", SOURCE)), Settings()).unit(None)
    texts = first_guess(unit, LaunchSpec()).arguments
    values = {each.name: argument_value(each, texts[each.name]) for each in unit.build.parameters}
    bodies = values["p"].view(BODY)
    for name in ("mass", "hits", "kind", "at"):
        assert 1 <= bodies[name].min() < bodies[name].max() < 9
    assert set(bodies["live"].tolist()) == {0, 1}
    (one,) = np.frombuffer(values["one"], FIELDS[:2])
    assert [one["mass"], *one["hits"]] == [1, 1, 1]


def test_members_need_a_struct():
    parameter = Parameter("p", ParameterKind.GLOBAL, "int*", "int32", size=4)
    with pytest.raises(LaunchError, match="needs a struct"):
        argument_value(parameter, "members:ones:4")
