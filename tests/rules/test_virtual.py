"""Code before register allocation."""

from dataclasses import replace

from backend.isa.instruction import Instruction, Predicate
from backend.isa.opcodes import Opcode
from backend.isa.operands import (
    NULL,
    Destination,
    Immediate,
    Region,
    Register,
    RegisterFile,
    Source,
    VirtualFlag,
    VirtualRegister,
)
from backend.isa.rules import check_code
from backend.isa.targets import GEN9
from backend.isa.types import Type
from tests.rules.generator import Plausible
from tests.rules.vectors import parse

PACKED = Region(8, 8, 1)
WIDE = VirtualRegister("wide", 256, 32)
OTHER = VirtualRegister("other", 64, 32)


def broken_rules(*code):
    return [finding.rule for finding in check_code(code, GEN9)]


def move(dst, source, channels=8, **controls):
    return Instruction(Opcode.MOV, channels, dst, (source,), **controls)


def test_a_finding_counts_bytes_within_the_register_and_suggests_virtual_temporaries():
    (finding,) = check_code(
        [move(Destination(WIDE, Type.W, 16), Source(OTHER, Type.D, 0, PACKED))], GEN9
    )
    assert (finding.rule, finding.bytes_at_fault) == ("dst-stride-exec-type", tuple(range(32, 48)))
    assert finding.suggestion.splitlines() == [
        "mov (8) %tmp0<2>:w %other<8;8,1>:d",
        "mov (8) %wide.16<1>:w %tmp0<16;8,2>:w",
    ]


def test_a_subregister_may_lie_past_the_first_grf():
    def reading(subregister):
        return move(Destination(OTHER, Type.D), Source(WIDE, Type.D, subregister, PACKED))

    assert broken_rules(reading(24)) == []
    assert broken_rules(reading(25)) == ["row-crosses-grf"]


def test_a_register_is_judged_at_the_worst_place_that_it_may_get():
    def mad_into(register):
        sources = (Source(WIDE, Type.F, 0, Region(2, 2, 1)),) * 3
        return Instruction(Opcode.MAD, 4, Destination(register, Type.F), sources)

    assert broken_rules(mad_into(VirtualRegister("x", 16, 16))) == []
    assert broken_rules(mad_into(VirtualRegister("x", 16, 4))) == ["ternary-align"]
    assert broken_rules(mad_into(VirtualRegister("x", 16, 4, fixed_address=48))) == []
    assert broken_rules(mad_into(VirtualRegister("x", 16, 4, fixed_address=40))) == [
        "ternary-align"
    ]


def test_payloads_overlap_only_within_one_register():
    def write(addresses, data):
        descriptors = GEN9.messages.decode(0x8C, 0x04025E00)
        dst = Destination(NULL, Type.UD)
        return Instruction(Opcode.SENDS, 16, dst, (addresses, data), descriptors=descriptors)

    start = Source(WIDE, Type.UD)
    assert broken_rules(write(start, Source(OTHER, Type.UD))) == []
    assert broken_rules(write(start, Source(WIDE, Type.UD, 16))) == []
    (finding,) = check_code([write(start, Source(WIDE, Type.UD, 8))], GEN9)
    assert (finding.rule, finding.bytes_at_fault) == ("sends-overlap", tuple(range(32, 64)))
    assert finding.suggestion.splitlines() == [
        "(W) mov (16) %tmp0<1>:ud %wide.8<8;8,1>:ud",
        "sends (16) null %wide %tmp0 0x8C 0x04025E00",
    ]


def test_rules_about_register_numbers_wait_for_allocation():
    end = Instruction(
        Opcode.SEND,
        8,
        Destination(NULL, Type.UD),
        (Source(OTHER, Type.UD),),
        descriptors=GEN9.messages.decode(0x27, 0x02000010),
    )
    assert broken_rules(end) == []


def test_a_split_keeps_its_virtual_flag():
    controls = {"predicate": Predicate(), "flag": VirtualFlag("p")}
    spread = move(Destination(WIDE, Type.D, 0, 2), Source(OTHER, Type.D, 0, PACKED), 16, **controls)
    (finding,) = check_code([spread], GEN9)
    assert finding.suggestion.splitlines() == [
        "(%p) mov (8) %wide<2>:d %other<8;8,1>:d",
        "(%p) mov (8|M8) %wide.16<2>:d %other.8<8;8,1>:d",
    ]


def test_random_code_breaks_the_same_rules_on_virtual_registers():
    generator, registers = Plausible("virtual"), {}

    def on_virtual(operand):
        if isinstance(operand, Immediate) or not isinstance(operand.register, Register):
            return operand
        if operand.register.file is not RegisterFile.GRF:
            return operand
        fresh = VirtualRegister(f"v{operand.register.number}", 2048, 32)
        return replace(operand, register=registers.setdefault(operand.register, fresh))

    suggested = 0
    for _ in range(150):
        (physical,) = parse(generator.instruction())
        sources = tuple(map(on_virtual, physical.sources))
        findings = check_code(
            [replace(physical, dst=on_virtual(physical.dst), sources=sources)], GEN9
        )
        expected = [rule for rule in broken_rules(physical) if rule != "subreg-range"]
        assert [finding.rule for finding in findings] == expected
        suggested += bool(findings and findings[0].suggestion)
    assert suggested >= 100
