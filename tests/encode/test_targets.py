"""A made-up target with 64-byte registers shows that code reads each fact from its target."""

from dataclasses import replace

import pytest

from backend.abi.interface import KernelInterface
from backend.abi.launch import make_launch
from backend.base.errors import Error
from backend.encode.binaries import read_binary
from backend.encode.decoder import decode
from backend.encode.encoder import encode, encoding_of
from backend.encode.zebin_writer import write_zebin
from backend.isa.executable import Executable
from backend.isa.messages import Kind, Message
from backend.isa.parser import parse_assembly
from backend.isa.regions import base_address, extent
from backend.isa.rules import RULES
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.rule import EVERY_TARGET
from backend.isa.targets import GEN9

WIDE = replace(GEN9, name="wide", grf_bytes=64, grf_count=256, max_work_group_size=1024)
READ = Message(Kind.UNTYPED_READ, surface=3, lanes=16)


def parsed(text, target):
    (instruction,) = parse_assembly(text, "k.asm", target)
    return instruction


def send_of(message, target):
    descriptors = target.messages.encode(message)
    return parsed(f"send (16) r10 r20 {descriptors.extended:#x} {descriptors.main:#x}", target)


@pytest.mark.parametrize(("target", "registers", "start"), [(GEN9, 2, 320), (WIDE, 1, 640)])
def test_a_message_takes_as_many_registers_as_its_bytes_need(target, registers, start):
    send = send_of(READ, target)
    assert send.descriptors.lengths == {"dst": registers, "src0": registers, "src1": 0}
    assert base_address(send.dst, target) == start
    assert extent(send, "dst", send.dst, target) == range(64)


@pytest.mark.parametrize("target", [GEN9, WIDE])
def test_the_parser_and_the_decoder_give_the_message_back(target):
    spill = Message(Kind.SCRATCH_READ, element_size=128, scratch_offset=192)
    sends = [send_of(message, target) for message in (READ, spill)]
    decoded = decode(encode(sends, target).data, target=target)
    assert [send.message for send in sends] == [READ, spill]
    assert [send.message for send in decoded] == [READ, spill]


def test_a_descriptor_in_a0_has_a_meaning_only_once_its_value_is_known():
    send = parsed("send (16) r10 r20 0xC a0.0", GEN9)
    assert send.message is None
    assert send.with_descriptor(GEN9.messages.encode(READ).main).message == READ


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("dst-span", "mov (32) r2.0<1>:d 0:d"),
        ("subreg-range", "mov (1) r2.12<1>:d 0:d"),
        ("grf-bounds", "mov (8) r200.0<1>:d 0:d"),
    ],
)
def test_rules_measure_with_the_targets_registers(rule, text):
    verdicts = [any(RULES[rule].check(InstructionInfo(parsed(text, t), t))) for t in (GEN9, WIDE)]
    assert verdicts == [True, False]


def test_the_payload_and_the_limits_follow_the_target():
    interface = KernelInterface("k", 32)
    assert [t.cross_thread_register(interface) for t in (GEN9, WIDE)] == [7, 4]
    assert make_launch(interface, 1024, None, [], target=WIDE).local_size == (1024, 1, 1)
    with pytest.raises(Error, match="the limit is 256"):
        make_launch(interface, 1024, 1024, [], target=GEN9)


def test_a_zebin_names_its_target_or_is_refused():
    kernel = Executable((parsed("nop", GEN9),), KernelInterface("k", 8), target=GEN9)
    assert read_binary(write_zebin([kernel]), "k.zebin")[0].executable.target is GEN9
    with pytest.raises(Error, match="cannot build for wide"):
        write_zebin([replace(kernel, target=WIDE)])
    with pytest.raises(Error, match="one target"):
        write_zebin([kernel, replace(kernel, target=WIDE)])


@pytest.mark.parametrize("target", EVERY_TARGET, ids=lambda target: target.name)
def test_each_target_numbers_the_opcodes(target):
    encoding = encoding_of(target)
    assert set(encoding.opcode_numbers) >= target.opcodes
    assert set(encoding.function_numbers) >= target.math_functions
