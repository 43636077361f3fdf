"""Missing waits: where they are found, what the findings say, and how they are mended."""

import random
import re

import pytest

from backend.encode.decoder import decode
from backend.encode.encoder import encode
from backend.isa.instruction import instructions_of
from backend.isa.printer import format_code
from backend.isa.rules import check_code, suggest
from backend.isa.scoreboard.analysis import Walk
from backend.isa.scoreboard.annotating import Annotator
from backend.isa.scoreboard.unfinished import Conflict
from backend.isa.scoreboard.waits import waits_of
from backend.isa.targets import GEN9, XE2, XE_HPG, XE_LP, XE_LPG
from tests.rules.vectors import parse

XE = (XE_LP, XE_HPG, XE_LPG, XE2)
each_xe = pytest.mark.parametrize("target", XE, ids=lambda target: target.name)

# Short names for instructions: `int 10 2` writes r10 from r2, in the integer pipe.
_SHORTHAND = {
    "int": "add (8) r{0}.0<1>:d r{1}.0<1;1,0>:d 1:w",
    "float": "add (8) r{0}.0<1>:f r{1}.0<1;1,0>:f 1.0:f",
    "double": "add (4) r{0}.0<1>:df r{1}.0<1;1,0>:df r{1}.0<1;1,0>:df",
    "inv": "math.inv (8) r{0}.0<1>:f r{1}.0<1;1,0>:f",
    "load": "send.dc1 (8) r{0} r{1} null 0x0 0x02106E00",
    "local": "send.dc1 (8) r{0} r{1} null 0x0 0x02106EFE",
    "store": "send.dc1 (8) null r{0} r{1} 0x40 0x02026E00",
}


def written_out(text, target):
    text = re.sub(r"(\w+) (\d+) (\d+)", lambda m: _SHORTHAND[m[1]].format(m[2], m[3]), text)
    if target is XE2:
        text = text.replace("dc1", "ugm").replace("0x02106E00", "0x02100500")
        text = text.replace("0x02026E00", "0x02000504")
    return text.replace(" | ", "\n")


def findings(text, target=XE_LP):
    return check_code(parse(written_out(text, target), target), target)


def hazards(text, target=XE_LP):
    """Such as "3 read-after-write 1": the line, the rule, and the other instruction's line."""
    instructions = instructions_of(parse(written_out(text, target), target))
    lines = [each.origin.location.line for each in instructions]
    return [
        f"{each.line} {each.rule.removeprefix('scoreboard-')} {lines[each.other_instruction]}"
        for each in findings(text, target)
    ]


def mended(text, target):
    """With the legal form of the first finding put in, until none is left."""
    lines = written_out(text, target).splitlines()
    for _ in range(3 * len(lines)):
        found = check_code(parse("\n".join(lines), target), target)
        if not found:
            return "\n".join(lines)
        lines[found[0].line - 1 : found[0].line] = found[0].suggestion.splitlines()
    pytest.fail("the legal forms do not end the findings:\n" + "\n".join(lines))


FILLER = " | int 40 41"
CASES = [
    # Distances
    (XE_LP, "int 10 2 | int 11 10", "2 read-after-write 1"),
    (XE_LP, "int 10 2 | int 12 2 | int 11 10 {@2}", ""),
    (XE_LP, "int 10 2 | int 12 2 | int 11 10 {@3}", "3 read-after-write 1"),
    (XE_LP, "int 10 2 | int 12 2 | int 13 2 {@1} | int 11 10", ""),
    (XE_LP, "int 10 2 | nop | sync.nop null | int 11 10 {@2}", "4 read-after-write 1"),
    (XE_LP, "int 10 2 | sync.nop null {@1} | int 11 10", ""),
    (XE_LP, "int 10 2" + FILLER * 9 + " | int 11 10", "11 read-after-write 1"),
    (XE_LP, "int 10 2" + FILLER * 10 + " | int 11 10", ""),
    (XE_LP, "mov (4) r10.0<2>:w 0:w | mov (4) r11.0<1>:w r10.1<2;1,0>:w", ""),
    (XE_LP, "int 10 2 | float 2 3 | float 10 3", ""),
    (XE_LP, "int 10 2 | load 2 4 {$0}", "2 write-after-read 1"),
    # Pipes
    (XE_HPG, "int 10 2 | float 11 10 {F@1}", "2 read-after-write 1"),
    (XE_HPG, "int 10 2 | float 11 10 {@1}", "2 read-after-write 1"),
    (XE_HPG, "int 10 2 | mov (8) r11.0<1>:f r10.0<1;1,0>:d {@1}", ""),
    (XE_HPG, "float 10 2" + FILLER * 20 + " | int 11 10", "22 read-after-write 1"),
    (XE_HPG, "float 10 2" + FILLER * 3 + " | int 11 10 {F@1}", ""),
    (XE_HPG, "float 10 2 | int 2 3", "2 write-after-read 1"),
    (XE_HPG, "mov (8) acc0.0<1>:f 1.0:f | mov (8) r2.0<1>:f acc0.0<1;1,0>:f", ""),
    (
        XE_HPG,
        "mov (8) acc0.0<1>:f 1.0:f | mov (8) r2.0<1>:d acc0.0<1;1,0>:f",
        "2 read-after-write 1",
    ),
    (XE2, "inv 10 2 | float 11 10 {F@1}", "2 read-after-write 1"),
    (XE2, "inv 10 2 | float 11 10 {M@1}", ""),
    (XE2, "double 10 2 | double 12 10 {@1}", ""),
    (XE2, "double 10 2 | float 12 10 {F@1}", "2 read-after-write 1"),
    (XE_LPG, "double 10 2 {$0} | double 12 10 {@1,$1}", "2 read-after-write 1"),
    # Tokens
    (XE_LP, "load 20 4 {$0}" + FILLER * 30 + " | int 11 20", "32 read-after-write 1"),
    (XE_LP, "load 20 4 {$0} | int 11 20 {$0.src}", "2 read-after-write 1"),
    (XE_LP, "load 20 4 {$0} | int 20 2 {$0.src}", "2 write-after-write 1"),
    (XE_LP, "load 20 4 {$0} | load 20 5 {$1}", "2 write-after-write 1"),
    (XE_LP, "load 20 4 {$0} | load 21 5 {$0} | int 11 20", ""),
    (XE_LP, "load 20 4 {$0} | load 21 5 {$1} | int 11 20 {$1.dst}", "3 read-after-write 1"),
    (XE_LP, "load 20 4 {$0} | load 21 5 {$1} | int 4 2 {$1.src}", ""),
    (XE_LP, "load 20 4 {$0} | load 21 5 {$1} | int 5 2 {$0.src}", "3 write-after-read 2"),
    (XE_LP, "load 20 4 {$0} | local 21 5 {$1} | int 4 2 {$1.src}", "3 write-after-read 1"),
    (XE_LP, "load 20 4 {$0} | load 4 5 {$1}", ""),
    (XE_LP, "load 20 4 {$0} | inv 4 5 {$1}", "2 write-after-read 1"),
    (XE_LP, "load 20 4 {$3} | sync.allwr ($1,$3) | int 11 20", ""),
    (XE_LP, "load 20 4 {$3} | sync.allwr ($1,$2) | int 11 20", "3 read-after-write 1"),
    (XE_LP, "load 20 4 {$3} | sync.allrd null | int 4 2 | int 11 20", "4 read-after-write 1"),
    (XE_LP, "load 20 4 {$0} | int 11 20 | int 12 20", "2 read-after-write 1"),
    (XE_LP, "store 4 5 | int 11 5", ""),
    (XE_LP, "store 4 5 | int 5 2 | int 4 2", "1 no-token 2"),
    (
        XE_HPG,
        "dpas.8x1 (8) r10:d null:d r20:b r30.0:b {Atomic} | "
        "dpas.8x1 (8) r11:d null:d r20:b r31.0:b {$2} | int 40 10 {$2.dst}",
        "",
    ),
    (XE_HPG, "dpas.8x2 (8) r10:d null:d r20:b r30.0:b {$2} | int 27 2", "2 write-after-read 1"),
    # Indirect operands
    (
        XE_LP,
        "load 20 4 {$0} | (W) mov (1) a0.0<1>:uw 608:uw | mov (8) r2.0<1>:d r[a0.0,32]<1;1,0>:d",
        "3 read-after-write 1",
    ),
    (
        XE_LP,
        "load 20 4 {$0} | (W) mov (1) a0.0<1>:uw 608:uw | mov (8) r2.0<1>:d r[a0.0]<1;1,0>:d",
        "",
    ),
    # Loops
    (XE_LP, "L: | int 11 20 | load 20 4 {@1,$0} | (f0.0) while (8) L", "2 read-after-write 3"),
    (XE_LP, "L: | int 11 20 {$0.dst} | load 20 4 {@1,$0} | (f0.0) while (8) L", ""),
    (XE_LP, "int 5 2 | store 4 5 {@1,$0} | (f0.0) jmpi -32", "1 write-after-read 2"),
    (XE_LP, "L: | int 10 10 | (f0.0) while (8) L", ""),
    (
        XE_LP,
        "L: | load 20 4 {$0} | (f0.0) break (8) W W | sync.nop null {$0.dst} | W: | while (8) L | "
        "int 11 20",
        "7 read-after-write 2",
    ),
    (
        XE_LP,
        "L: | int 5 2 | store 4 5 {@1,$0} | (f0.0) break (8) W W | sync.nop null {$0.src} | W: | "
        "while (8) L",
        "",
    ),
    # Arms
    (
        XE_LP,
        "load 20 4 {$0} | (f0.0) if (8) E E | int 11 20 {$0.dst} | E: | endif (8) 16 | int 12 20",
        "6 read-after-write 1",
    ),
    (
        XE_LP,
        "(f0.0) if (8) B E | load 20 4 {$0} | else (8) E E | B: | int 11 20 | E: | endif (8) 16",
        "",
    ),
    (
        XE_LP,
        "(f0.0) if (8) B E | load 20 4 {$0} | else (8) E E | B: | (W) int 11 20 | "
        "E: | endif (8) 16",
        "5 read-after-write 2",
    ),
    (
        XE_LP,
        "(f0.0) if (8) B E | store 4 5 {$0} | else (8) E E | B: | int 5 2 | E: | endif (8) 16",
        "5 write-after-read 2",
    ),
    (
        XE_HPG,
        "(f0.0) goto (8) B B | load 20 4 {$0} | goto (8) B E | B: | join (8) E | "
        "sync.nop null {$0.dst} | E: | join (8) 16 | int 11 20",
        "9 read-after-write 2",
    ),
    (
        XE_HPG,  # both arms wait, and a join that has lanes does not jump
        "(W) load 20 4 {$0} | (f0.0) goto (8) B B | int 11 20 {$0.dst} | goto (8) B E | B: | "
        "join (8) E | int 11 20 {$0.dst} | E: | join (8) 16 | int 12 20",
        "",
    ),
    (
        XE_HPG,  # the store's lanes skip the first wait, and other lanes wake at the second join
        "(f0.0) goto (8) C C | (f1.0) goto (8) B B | store 4 5 {$0} | goto (8) B E | B: | "
        "join (8) C | sync.nop null {$0.src} | C: | join (8) E | int 5 2 | E: | join (8) 16",
        "10 write-after-read 3",
    ),
    (XE_LP, "load 20 4 {$0} | jmpi E | int 11 20 | E: | nop", ""),
    # Calls
    (
        XE_LP,
        "load 20 4 {$0} | call (8) r9.0 F | int 12 21 | jmpi E | F: | int 11 20 | load 21 5 {$1} | "
        "ret (8) r9.0 | E: | nop",
        "3 read-after-write 7, 6 read-after-write 1",
    ),
    (
        XE_LP,
        "load 20 4 {$0} | call (8) r9.0 F | int 12 20 | jmpi E | F: | sync.nop null {$0.dst} | "
        "ret (8) r9.0 | E: | nop",
        "",
    ),
]


@pytest.mark.parametrize(("target", "text", "expected"), CASES)
def test_a_case_gets_its_verdict_and_its_legal_forms_mend_it(target, text, expected):
    assert ", ".join(hazards(text, target)) == expected
    assert encode(parse(mended(text, target), target), target).data


def test_a_finding_names_both_instructions_and_the_bytes():
    (finding,) = findings("mov (4) r10.2<1>:d 0:w | float 11 10", XE_HPG)
    assert finding.message == (
        "this add reads bytes 8 to 23 of r10, which the mov at line 1 may not have written yet: "
        "wait with {I@1}"
    )
    assert (finding.operand, finding.bytes_at_fault) == ("src0", tuple(range(328, 344)))


def test_in_a_binary_the_earlier_instruction_is_named_by_its_offset():
    code = parse(
        written_out("nop | int 2 3 {Compacted} | load 20 4 {$0} | int 11 20", XE_LP), XE_LP
    )
    (finding,) = check_code(decode(encode(code, XE_LP).data, target=XE_LP), XE_LP)
    assert "the send at offset 0x0018" in finding.message


@pytest.mark.parametrize(
    ("target", "text", "annotations"),
    [
        (XE_LP, "int 10 2" + FILLER * 8 + " | int 11 10", ["add {@7}"]),
        (XE_LP, "load 20 4 {$0} | int 11 20 {$5.dst}", ["add {$0.dst}"]),
        (XE_LP, "load 20 4 {$0} | int 10 2 | int 4 10", ["sync.nop {$0.src}", "add {@1}"]),
        (XE2, "load 20 4 {$0} | int 10 2 | int 4 10", ["add {@1,$0.src}"]),
        (XE_LP, "load 20 4 {$0} | load 21 20 {$1}", ["sync.nop {$0.dst}", "send.dc1 {$1}"]),
        (XE_HPG, "int 4 2 | load 20 4 {$0}", ["send.dc1 {A@1,$0}"]),
        (XE2, "int 4 2 | load 20 4 {$0}", ["send.ugm {I@1,$0}"]),
        (XE_HPG, "int 10 2 | float 11 10 {F@1}", ["add {I@1}"]),
        (XE_HPG, "int 10 2 | float 12 2 | float 11 10 {F@1}", ["add {A@1}"]),
        (XE_HPG, "int 10 2 | inv 11 10 {$1}", ["sync.nop {I@1}", "math.inv {$1}"]),
    ],
)
def test_a_wait_goes_on_the_instruction_if_it_fits(target, text, annotations):
    form = findings(text, target)[0].suggestion
    assert re.sub(r" [^{\n]*", " ", form).splitlines() == annotations


def test_a_form_that_changes_pipes_waits_before_and_drains_after():
    text = "float 10 2 | mov (8) r2.0<1>:f r4.0<2;1,0>:f | float 11 2 {F@1}"
    expected = "mov (8) r2.0<1>:ud r4.0<2;1,0>:ud {F@1}\nsync.nop null {I@1}"
    assert [each.suggestion for each in findings(text, XE_HPG)] == [expected]
    code = parse(written_out(text, XE_HPG), XE_HPG)
    assert suggest(code[1], XE_HPG, code).text == expected


_ILLEGAL = [
    "mov (8) r{0}.0<1>:f r{1}.0<2;1,0>:f",
    "mov (8) r{0}.0<1>:w r{1}.0<1;1,0>:f",
    "mul (8) r{0}.0<1>:d r{1}.0<1;1,0>:d r{0}.0<1;1,0>:d",
    "math.fdiv (8) r{0}.0<1>:f r{1}.0<1;1,0>:f r{0}.0<1;1,0>:f {{$2}}",
    "math.inv (4) r{0}.1<1>:f r{1}.0<1;1,0>:f {{$1}}",
    "mov (2) r{0}.0<1>:df r{1}.1<1;1,0>:df {{$3}}",
    "send.dc1 (8) null r{0} r{0} 0x40 0x02026E00 {{$0}}",
]


def _random_lines(chance, target):
    lines = ["L:"]
    for _ in range(10):
        kind = chance.choice(["int", "int", "float", "float", "inv", "load", "store"])
        operands = chance.sample(range(2, 7), 2)
        takes_token = kind in ("load", "store") or (kind == "inv" and target is not XE2)
        token = f" {{${chance.randrange(4)}}}" * takes_token
        lines.append(f"{kind} {operands[0]} {operands[1]}{token}")
    return [*lines, "(f0.0) while (8) L"]


@each_xe
def test_a_legal_form_brings_no_hazard_into_code_that_had_none(target):
    chance = random.Random(target.name)
    compared = 0
    for _ in range(25):
        lines = _random_lines(chance, target)
        illegal = chance.choice(_ILLEGAL).format(*chance.sample(range(2, 7), 2))
        lines.insert(chance.randrange(1, len(lines)), illegal)
        code = _with_waits(parse(written_out(" | ".join(lines), target), target), target)
        lines = [line.text for line in format_code(code)]
        for finding in check_code(parse("\n".join(lines), target), target)[:1]:
            assert not finding.rule.startswith("scoreboard-")
            lines[finding.line - 1] = finding.suggestion
            assert check_code(parse("\n".join(lines), target), target) == [], "\n".join(lines)
            compared += 1
    assert compared >= 12


def _with_waits(code, target):
    """Annotated as it stands, illegal instruction and all."""
    walk = Walk(code, target)
    forms = {position: [walk.instructions[position]] for position, _ in walk.hazards()}
    annotated = dict(Annotator(walk).annotate(forms))
    label, *instructions = code
    parts = (annotated.get(position, [each]) for position, each in enumerate(instructions))
    return [label, *(each for part in parts for each in part)]


def test_a_message_is_not_forgotten_where_many_paths_join():
    text = " | ".join(f"(f0.0) jmpi L{n} | store 4 5 {{$0}} | L{n}:" for n in range(300))
    found = hazards(f"store 7 8 {{$1}} | {text} | int 5 2 | int 8 2")
    assert found == ["902 write-after-read 900", "903 write-after-read 1"]


def waits(text, target=XE_LP):
    code = parse(written_out(text, target), target)
    return {
        position: [(each.annotation, each.earlier, each.registers) for each in found]
        for position, found in waits_of(code, target).items()
    }


def test_a_distance_names_one_instruction_and_covers_those_before_it():
    text = "int 10 2 | int 13 2 | int 12 2 | float 14 2 | int 11 10 {I@1}"
    assert waits(text, XE_HPG) == {4: [("I@1", 2, ""), ("I@1", 0, "r10")]}


def test_a_token_names_its_holder_on_each_path():
    text = (
        "(f0.0) if (8) B E | load 20 4 {$0} | else (8) E E | B: | load 21 4 {$0} | E: | "
        "endif (8) 16 | sync.nop null {$0.dst} | mov (16) r30.0<1>:d r20.0<1;1,0>:d"
    )
    assert waits(text) == {3: [("$0", 1, "")], 5: [("$0.dst", 1, "r20"), ("$0.dst", 3, "r21")]}


def test_a_wait_says_why_it_is_needed():
    code = parse(written_out("store 4 5 {$1} | sync.allrd null | int 5 2", XE_LP), XE_LP)
    ((wait,),) = waits_of(code, XE_LP).values()
    assert (wait.annotation, wait.user, wait.conflict) == ("$1.src", 2, Conflict.WRITE_AFTER_READ)
    assert wait.addresses == tuple(range(160, 192))


def test_before_xe_the_hardware_waits():
    assert findings("int 10 2 | int 11 10", GEN9) == []
    assert waits("int 10 2 | int 11 10", GEN9) == {}


def test_mach_on_xe2_writes_the_accumulator_unasked():
    product = "mul (16) acc0.0<1>:d r2.0<1;1,0>:d r3.0<2;1,0>:uw"
    high = "mach (16) r4.0<1>:d r2.0<1;1,0>:d r3.0<1;1,0>:d"
    read = "mov (16) r5.0<1>:f acc0.0<1;1,0>:f"
    (finding,) = findings(f"{product} | {high} | {read} {{I@2}}", XE2)
    assert finding.rule == "scoreboard-read-after-write"
    assert not findings(f"{product} | {high} | {read} {{I@1}}", XE2)
