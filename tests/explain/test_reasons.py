"""The reasons that the compiler records, each on a kernel where it is the true one."""

import pytest

from gbetui.document.opening import open_data
from gbetui.document.samples import samples
from gbetui.document.settings import Settings
from gbetui.model.reasons import Reasons, fact_text
from tests.inputs import crowded

NO_PERMISSION = "separate statements"


def unit_of(body, *options, **settings):
    source = f"""kernel void k(global float *f, global int *a, global long *w, int n) {{
        int i = get_global_id(0);
        {body}
    }}"""
    document = open_data("k.cl", source.encode(), Settings(options, **settings))
    assert not document.errors
    return document.unit("k")


def explained(unit, is_wanted):
    reasons = Reasons(unit.build)
    chosen = [each for each in unit.instructions if is_wanted(each)]
    assert chosen
    return ["\n".join(map(fact_text, reasons.of(each.origin))) for each in chosen]


def on_floats(mnemonic):
    return lambda each: each.opcode.mnemonic == mnemonic and each.dst.type.is_float


def made_by(rule):
    return lambda each: each.origin.rule == rule


@pytest.mark.parametrize(
    ("body", "options", "reason"),
    [
        ("float p = f[i] * f[i + 1]; f[i] = p - f[9];", [], NO_PERMISSION),
        (
            "\n#pragma OPENCL FP_CONTRACT OFF\nf[i] = f[i] * f[i + 1] - f[9];",
            [],
            "FP_CONTRACT OFF (line 4)",
        ),
        (
            "float p = f[i] * f[i + 1]; f[i] = p - f[9]; f[i + 50] = p;",
            ["-cl-mad-enable"],
            "the product has another use",
        ),
    ],
)
def test_both_halves_say_why_they_were_not_fused(body, options, reason):
    unit = unit_of(f"{{ {body} }}", *options)
    for mnemonic in ("mul", "add"):
        (why,) = explained(unit, on_floats(mnemonic))
        (refusal,) = (line for line in why.split("\n") if line.startswith("declined"))
        assert refusal.startswith("declined  fuse_multiply_add: no mad, since ")
        assert reason in refusal


def test_a_mad_names_what_it_covers():
    (why,) = explained(unit_of("f[i] = f[i] * f[i + 1] - f[9];"), on_floats("mad"))
    assert "pattern   fuse_multiply_add" in why
    assert "covers    SUB.float" in why and "covers    MUL.float" in why


def test_permission_is_not_blamed_where_there_is_no_product_or_no_float():
    unit = unit_of("f[i] += f[9]; a[i] = a[i] * n + 3;")
    sums = explained(unit, lambda each: each.opcode.mnemonic == "add")
    assert not any(NO_PERMISSION in why for why in sums)
    assert any("no integer mad" in why for why in sums)


def test_a_pattern_that_could_never_apply_gives_no_refusal():
    unit = unit_of("f[i] -= f[9]; a[i] ^= (char)a[n]; atomic_inc(a);")
    on_body = explained(unit, lambda each: each.origin.at_line == " at line 3")
    assert not any("declined" in why for why in on_body)


def test_a_product_from_before_a_loop_makes_no_mad():
    unit = unit_of("float p = f[i] * f[9];\nfor (int k = 0; k < n; k++) f[i + k] += p;")
    assert all("in another block" in why for why in explained(unit, on_floats("add")))


def test_the_fault_is_given_as_the_cause():
    unit = unit_of("f[i] = f[i] * f[i + 1] - f[9];", fault="no-mad-sub")
    for mnemonic in ("mul", "add"):
        assert "the fault no-mad-sub" in explained(unit, on_floats(mnemonic))[0]


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("f[i] = f[n] * 3;", "uniform: it reads nothing that differs"),
        ("f[i] *= 3;", "varying: it depends on the local id"),
        ("f[0] = atomic_inc(a) * 3.0f;", "varying: it depends on the reply to an atomic (line 3)"),
        (
            "int k = 0; do k++; while (a[k] != i);\nf[0] = k * 3.0f;",
            "varying: it depends on a value from a loop that lanes leave at different times",
        ),
        (
            "int k = n; if (a[i]) k = a[n]; f[0] = k * 3.0f;",
            "varying: it depends on a merge of paths that lanes take separately",
        ),
    ],
)
def test_uniform_or_varying(body, shape):
    assert shape in explained(unit_of(body), on_floats("mul"))[0]


@pytest.mark.parametrize(
    ("body", "rule", "reason"),
    [
        ("w[i] += n;", "split_in_halves", "64-bit operand"),
        ("a[i] /= n;", "split_in_halves", "integer division"),
        ("f[i] = f[i] * f[n] + 3;", "constant_in_register", "no place for it as an immediate"),
        (
            "if (a[i]) goto in; again: a[i] ^= 5; in: if (++f[i] < 9) goto again;",
            "unstructured_branch",
            "do not fit",
        ),
    ],
)
def test_splits_constants_and_gotos(body, rule, reason):
    assert any(reason in why for why in explained(unit_of(body), made_by(rule)))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("a[i] = 7;", "this is a constant"),
        ("a[i] = n;", "this value is uniform"),
        ("int s = 0; for (int k = 0; k < n; k++) s ^= a[i + k]; a[i] = s;", "source is a constant"),
        (
            "int x = a[i], y = a[i + 1];"
            "for (int k = 0; k < n; k++) { w[k] = x; int t = x; x = y; y = t; }",
            "two values that are needed at once",
        ),
    ],
)
def test_a_copy_says_why_it_is_needed(body, reason):
    assert any(
        reason in why for why in explained(unit_of(body), lambda i: i.opcode.mnemonic == "mov")
    )


def test_a_spill_names_its_value_and_the_line_where_room_ran_out():
    loads = "".join(f"int v{n} = a[i + {99 * n}];" for n in range(70))
    uses = "".join(f"n = n * 3 + v{n};" for n in range(70))
    unit = unit_of(f"{loads} barrier(CLK_GLOBAL_MEM_FENCE);\n{uses} a[i] = n;", simd=16)
    for rule in ("spill", "fill"):
        assert all("lives in scratch" in why for why in explained(unit, made_by(rule)))
        assert "at line 3" in explained(unit, made_by(rule))[0]


@pytest.mark.parametrize("sample", samples(), ids=lambda sample: sample.path.name)
def test_every_instruction_names_its_pattern_or_pass(sample):
    document = open_data("k.cl", sample.path.read_bytes(), Settings())
    for unit in document.units.values():
        for why in explained(unit, bool):
            assert "pattern   " in why or why.startswith("pass      ")


def test_an_instruction_that_a_pattern_took_in_still_gives_its_reason():
    unit = unit_of("int t[9]; for (int k = 0; k < n; k++) t[a[k]] = k; a[i] = t[a[i]];")
    assert any("narrow_offsets" in text for text in explained(unit, bool))


def test_a_constant_s_load_and_a_spill_say_nothing_of_the_instruction_that_they_serve():
    (why,) = explained(unit_of("f[i] = f[i] * f[n] + 3;"), made_by("constant_in_register"))
    assert "serves    ADD.float" in why and "varying" not in why and "covers" not in why
    unit = open_data("k.cl", crowded(70).encode(), Settings(simd=16)).unit(None)
    for why in explained(unit, made_by("spill")) + explained(unit, made_by("fill")):
        assert [line.split()[0] for line in why.split("\n")] == ["pass", "because", "serves"]


@pytest.mark.parametrize("sample", samples(), ids=lambda sample: sample.path.name)
def test_no_instruction_contradicts_its_shape_or_its_target(sample):
    for unit in open_data("k.cl", sample.path.read_bytes(), Settings()).units.values():
        for instruction, why in zip(unit.instructions, explained(unit, bool), strict=True):
            is_send = bool(instruction.descriptors)
            assert is_send or "points to" not in why
            assert is_send or instruction.exec_size == 1 or "shape     uniform" not in why
            assert instruction.exec_size > 1 or "shape     varying" not in why


APART = "float t = f[i] * f[i + 1]; f[i] = t + 3.0f;"


def refusal_of(body, *options):
    whys = explained(unit_of(f"{{ {body} }}", *options), on_floats("add"))
    return next(line for line in whys[-1].split("\n") if line.startswith("declined"))


def has_mad(body, *options):
    return any(map(on_floats("mad"), unit_of(f"{{ {body} }}", *options).instructions))


def test_the_remedies_for_separate_statements_work():
    refusal = refusal_of(f"/* FP_CONTRACT OFF */ {APART}")
    assert "one expression, or build with -cl-mad-enable" in refusal
    assert "FP_CONTRACT" not in refusal
    assert has_mad(APART, "-cl-mad-enable") and has_mad("f[i] = f[i] * f[i + 1] + 3.0f;")


def test_every_obstacle_is_given_at_once():
    body = f"{APART}\nf[i + 50] = t;"
    refusal = refusal_of(body)
    assert NO_PERMISSION in refusal and "another use at line 4" in refusal
    assert "To get one" not in refusal
    assert NO_PERMISSION not in refusal_of(body, "-cl-fast-relaxed-math")


def test_a_second_sum_is_no_obstacle():
    body = f"{APART} f[i + 50] = t + f[9];"
    assert "another use" not in refusal_of(body) and has_mad(body, "-cl-mad-enable")


@pytest.mark.parametrize(("state", "remedy"), [("OFF", "remove that"), ("ON", "one expression")])
def test_a_pragma_that_overrides_the_option_is_named(state, remedy):
    refusal = refusal_of(f"\n#pragma OPENCL FP_CONTRACT {state}\n{APART}", "-cl-mad-enable")
    assert f"FP_CONTRACT {state} (line 4)" in refusal and remedy in refusal
    assert "-cl-mad-enable" not in refusal


@pytest.mark.parametrize("term", ["f[i] / f[9]", "native_divide(f[i], f[9])", "degrees(f[i])"])
def test_no_remedy_is_given_for_a_product_that_the_source_does_not_write(term):
    whys = explained(unit_of(f"f[i] = {term} + f[7];"), on_floats("add"))
    assert not any("To get one" in why for why in whys)
