"""The scoreboard pass. The hazard checker, which shares no logic with it, is the judge."""

import random
from dataclasses import replace

import pytest

import gbetui
from backend.isa.annotations import has_room_for
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.isa.opcodes import Opcode
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_annotation, format_instruction
from backend.isa.scoreboard.analysis import Walk
from backend.isa.targets import XE2, XE_HPG, XE_LP, XE_LPG
from backend.ra.annotate.placing import add_waits
from tests.compiler.helpers import build_of

TARGETS = (XE_LP, XE_HPG, XE_LPG, XE2)
SAXPY = """
kernel void saxpy(global float *y, global const float *x, float a) {
    size_t i = get_global_id(0);
    y[i] = a * x[i] + y[i];
}"""


def load(dst, address, prefix=""):
    return f"{prefix} send.ugm (8) r{dst} r{address} null:0 0x0 0x02100500"


def add(dst, one, other=1, type="d", prefix=""):
    sources = (f"r{each}.0<1;1,0>:{type}" for each in (one, other))
    return f"{prefix} add (8) r{dst}.0<1>:{type} {' '.join(sources)}"


def annotated(target, *lines):
    code = parse_assembly("\n".join(lines), "k.asm", target)
    code = add_waits(Executable(code, target=target)).executable.code
    assert not [*Walk(code, target).hazards()]
    for each in instructions_of(code):
        assert not each.annotation or has_room_for(each.annotation, each, target)
    return instructions_of(code)


def waits(target, *lines):
    """Each instruction's annotation. A sync is given whole."""
    return [
        format_instruction(each)
        if each.opcode is Opcode.SYNC
        else format_annotation(each.annotation)
        if each.annotation
        else ""
        for each in annotated(target, *lines)
    ]


def test_a_distance_counts_in_the_pipe_of_the_writer():
    lines = (add(10, 2), add(11, 3, type="f"), add(12, 4), add(13, 10, type="f"))
    assert waits(XE_HPG, *lines) == ["", "", "", "I@2"]
    assert waits(XE_LP, *lines) == ["", "", "", "@3"]


@pytest.mark.parametrize(("between", "wanted"), [(6, "I@7"), (9, "I@7"), (10, "")])
def test_far_writers_get_the_largest_distance_until_they_age_out(between, wanted):
    others = (add(20 + number, 2) for number in range(between))
    assert waits(XE2, add(10, 2), *others, add(11, 10))[-1] == wanted


def test_a_second_token_goes_on_a_sync_only_if_no_instruction_is_free():
    loads = (load(10, 2), load(11, 3))
    assert waits(XE2, *loads, add(12, 10, 11))[2:] == ["(W) sync.nop null {$0.dst}", "$1.dst"]
    assert waits(XE2, *loads, add(20, 4), add(12, 10, 11))[2:] == ["$0.dst", "$1.dst"]


def test_several_tokens_share_one_sync():
    loads = (load(10, 2), load(11, 3), load(12, 4))
    mad = "mad (8) r20.0<1>:f r10.0<1;0>:f r11.0<1;0>:f r12.0<1>:f"
    assert waits(XE2, *loads, mad)[3:] == ["(W) sync.allwr ($0,$1)", "$2.dst"]


def test_a_message_takes_the_token_of_the_reply_that_it_reads():
    assert waits(XE2, load(10, 2), load(11, 10)) == ["$0", "$0"]


def test_a_wait_is_carried_around_a_loop():
    lines = ("TOP:", add(11, 10), load(10, 2), "(W&f0.0) jmpi TOP")
    assert waits(XE2, *lines)[0] == "$0.dst"


def test_a_jump_does_not_empty_the_pipes():
    lines = (add(10, 2), "(W) jmpi THERE", add(20, 2), "THERE:", add(11, 10))
    assert waits(XE2, *lines)[-1] == "I@2"


def test_with_fused_eus_a_masked_wait_does_not_serve_an_unmasked_instruction():
    body = (add(11, 10), add(12, 10), add(13, 10, prefix="(W)"))
    lines = (load(10, 2), "(f0.0) if (8) END END", *body, "END:", "endif (8) OUT", "OUT:", "nop")
    assert waits(XE_HPG, *lines)[2:5] == ["$0.dst", "", "$0.dst"]
    assert waits(XE2, *lines)[2:5] == ["$0.dst", "", ""]


def test_a_flag_is_not_overwritten_from_another_pipe_before_it_is_read():
    compare = "cmp (8) (lt)f0.0 null<1>:f r2.0<1;1,0>:f r3.0<1;1,0>:f"
    assert waits(XE_HPG, add(10, 2, prefix="(f0.0)"), compare) == ["", "I@1"]
    assert waits(XE_HPG, compare, add(10, 2, prefix="(f0.0)")) == ["", ""]


def test_a_fence_of_local_memory_waits_for_its_loads_where_it_could_overtake_them():
    local = "send.slm (8) r10 r2 null:0 0x0 0x02100500"
    fence = "(W) send.slm (1) r11 r0 null:0 0x0 0x0210001F"
    assert waits(XE_HPG, local, fence) == ["$0", "$0"]
    assert waits(XE2, local, fence) == ["$0", "$1"]


def test_an_indirect_source_waits_for_every_load():
    gather = "mov (8) r20.0<1>:d r[a0.0,0]<1,0>:d"
    assert waits(XE_HPG, load(10, 2), gather) == ["$0", "$0.dst"]


def random_lines(chance, target, depth=0):
    def register():
        return chance.randrange(2, 9)

    for _ in range(chance.randrange(1, 7)):
        prefix = chance.choice(("", "", "(W)"))
        label = f"L{chance.getrandbits(40)}"
        kind = chance.randrange(9 if depth < 3 else 6)
        if kind < 3:
            type = chance.choice(("d", "f", "df") if target.has_doubles else ("d", "f"))
            yield add(register(), register(), register(), type, prefix)
        elif kind < 5:
            unit = chance.choice(("dc0", "dc1"))
            yield f"{prefix} send.{unit} (8) r{register()} r{register()} null 0x0 0x02106E00"
        elif kind == 5:
            yield f"{prefix} math.inv (8) r{register()}.0<1>:f r{register()}.0<1;1,0>:f"
        elif kind == 6:
            yield f"(f0.0) if (8) {label}A {label}E"
            yield from random_lines(chance, target, depth + 1)
            yield from (f"else (8) {label}E {label}E", f"{label}A:")
            yield from random_lines(chance, target, depth + 1)
            yield from (f"{label}E:", f"endif (8) {label}", f"{label}:")
        elif kind == 7:
            yield f"{label}:"
            yield from random_lines(chance, target, depth + 1)
            yield f"(f0.0) break (8) {label}W {label}W"
            yield from random_lines(chance, target, depth + 1)
            yield from (f"{label}W:", f"(f0.0) while (8) {label}")
        else:
            yield f"(W&f0.0) jmpi {label}"
            yield from random_lines(chance, target, depth + 1)
            yield f"{label}:"


@pytest.mark.parametrize("target", TARGETS, ids=lambda each: each.name)
def test_random_code_on_a_few_registers_has_no_hazard(target):
    count = 0
    for seed in range(60):
        lines = [*random_lines(random.Random(seed), target), "nop"]
        count += sum(bool(each.annotation) for each in annotated(target, *lines))
    assert count > 500


def test_the_checker_objects_once_the_waits_are_taken_away():
    code = build_of(gbetui.compile(SAXPY, target="xe-lp")["saxpy"]).allocated.code
    bare = [replace(each, annotation=None) for each in instructions_of(code)]
    assert not [*Walk(code, XE_LP).hazards()]
    assert [*Walk(bare, XE_LP).hazards()]


def test_lifetimes_follow_the_syncs_that_the_pass_adds():
    build = build_of(gbetui.compile(SAXPY, target="xe-lp")["saxpy"])
    code = instructions_of(build.allocated.code)
    assert Opcode.SYNC in [each.opcode for each in code]
    values = [each for each in build.placements if each.register.fixed_address is None]
    assert values
    for value in values:
        assert code[value.first].dst.register.number == value.address // XE_LP.grf_bytes


def test_why_explains_each_wait(command, tmp_path):
    (tmp_path / "k.cl").write_text(SAXPY)
    words = ("dump", "k.cl", "--target", "xe-lp", "--why", "--json", "--stage")
    (kernel,) = command(*words, "regs").json["kernels"]
    facts = {row["text"]: row["why"] for row in kernel["lines"]}
    for text, why in facts.items():
        if "@" in text or ".dst" in text or ".src" in text:
            assert why[0]["topic"] == "waits"
            assert why[0]["name"] in text
    (sync,) = (why for text, why in facts.items() if "sync.nop" in text)
    assert "which the send at 00" in sync[0]["text"]
    assert "(read after write)" in sync[0]["text"]
    assert "has no room" in sync[2]["text"]
    assert '"waits"' not in command(*words, "select").out
