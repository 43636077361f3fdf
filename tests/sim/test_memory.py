"""Messages, and the findings about their addresses."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from backend.abi.interface import PLAIN_ENVIRONMENT, PayloadField, PayloadKind, Segment
from backend.abi.launch import Local
from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import Error, Location
from backend.base.provenance import Origin
from backend.isa.messages import AtomicOperation, Kind
from backend.sim.layout import GARBAGE
from backend.sim.predecode.program import MicroProgram
from tests.sim.harness import Bare, kernel, launch, send, typed

OFFSETS = "shl (8) r12.0<1>:ud r10.0<8;8,1>:ud 2:w\n"


def addresses(buffer, shift, simd=8):
    """A64 addresses in r14 and up."""
    return "".join(
        f"""shl (8|M{8 * n}) {dst}.0<1>:uq r{10 + n}.0<8;8,1>:ud {shift}:w
            add (8|M{8 * n}) {dst}.0<1>:uq {dst}.0<4;4,1>:uq r5.{buffer}<0;1,0>:uq\n"""
        for n, dst in enumerate(["r14", "r16"][: simd // 8])
    )


def messages(outcome):
    return [(each.rule, each.message, each.count) for each in outcome.findings]


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize(
    ("read", "write", "element_size", "components"),
    [
        (Kind.UNTYPED_READ, Kind.UNTYPED_WRITE, 4, (0,)),
        (Kind.UNTYPED_READ, Kind.UNTYPED_WRITE, 4, (0, 1, 2, 3)),
        (Kind.UNTYPED_READ, Kind.UNTYPED_WRITE, 4, (1, 3)),
        (Kind.UNTYPED_READ, Kind.UNTYPED_WRITE, 4, (2,)),
        (Kind.A64_UNTYPED_READ, Kind.A64_UNTYPED_WRITE, 4, (0, 1, 2)),
        *[(Kind.BYTE_READ, Kind.BYTE_WRITE, size, (0,)) for size in (1, 2, 4)],
        *[(Kind.A64_SCATTERED_READ, Kind.A64_SCATTERED_WRITE, size, (0,)) for size in (1, 2, 4, 8)],
        *[(Kind.A64_SCATTERED_READ, Kind.A64_SCATTERED_WRITE, size, (0, 1)) for size in (4, 8)],
    ],
)
def test_scattered_messages_copy_only_live_lanes(read, write, element_size, components, simd):
    fields = {
        "size": f"({simd})",
        "lanes": simd,
        "element_size": element_size,
        "components": components,
    }
    offsets = f"shl ({simd}) r14.0<1>:ud r10.0<8;8,1>:ud 4:w\n"
    text = addresses(1, 4, simd) if read.is_a64 else offsets
    text += send(read, "r20", "r14", surface=1, **fields)
    text += addresses(0, 4, simd) if read.is_a64 else ""
    text += send(write, "null", "r14", "r20", **fields)
    source = np.random.default_rng(1).integers(1, 256, (64, 16), np.uint8).view(f"u{element_size}")
    out, expected = np.zeros_like(source), np.zeros_like(source)
    outcome = launch(kernel(text, "oa", simd), 42, 21, out, source)
    expected[:42, components] = source[:42, components]
    assert (out == expected).all() and not outcome.findings


def test_a_response_may_overwrite_its_own_addresses():
    text = "shl (8) r21.0<1>:ud r10.0<8;8,1>:ud 3:w\n" + send(
        Kind.UNTYPED_READ, "r20", "r21", components=(0, 1), surface=1
    )
    out = np.zeros(8, np.uint32)
    launch(
        kernel(text + OFFSETS + send(Kind.UNTYPED_WRITE, data="r21"), "oa"),
        8,
        8,
        out,
        np.arange(16, dtype=np.uint32),
    )
    assert out.tolist() == [*range(1, 16, 2)]


def test_one_payload_may_hold_addresses_and_data():
    out = np.zeros(8, np.uint32)
    launch(kernel(OFFSETS + "mov (8) r13.0<1>:ud 7:w\nsend (8) null r12 0xC 0x04026E00"), 8, 8, out)
    assert out.tolist() == [7] * 8


@pytest.mark.parametrize("size", [16, 32, 64, 128])
@pytest.mark.parametrize(
    ("read", "write", "source", "target"),
    [
        (Kind.BLOCK_READ, Kind.BLOCK_WRITE, "mov (1) r12.2<1>:ud 1:w", "mov (1) r12.2<1>:ud 0:w"),
        (
            Kind.UNALIGNED_BLOCK_READ,
            Kind.BLOCK_WRITE,
            "mov (1) r12.2<1>:ud 16:w",
            "mov (1) r12.2<1>:ud 0:w",
        ),
        (
            Kind.A64_BLOCK_READ,
            Kind.A64_BLOCK_WRITE,
            "add (1) r12.0<1>:uq r5.1<0;1,0>:uq 16:w",
            "mov (1) r12.0<1>:uq r5.0<0;1,0>:uq",
        ),
    ],
)
def test_blocks_ignore_the_mask(read, write, source, target, size):
    text = f"{source}\n{send(read, 'r20', surface=1, element_size=size)}"
    text += f"{target}\n{send(write, data='r20', element_size=size)}"
    out, numbers = np.zeros(40, np.uint32), np.arange(40, dtype=np.uint32)
    assert not launch(kernel(text, "oa"), 1, 1, out, numbers).findings
    assert out.tolist() == [*range(4, 4 + size // 4)] + [0] * (40 - size // 4)


def test_a_block_read_of_intels_need_only_start_in_bounds():
    read = send(Kind.UNALIGNED_BLOCK_READ, "r20", "r13", surface=1, element_size=16)
    for offset, expected, count in ((0, [1, 2, 3, 0], 0), (12, [0, 0, 0, 0], 1)):
        text = f"(W) mov (1) r13.2<1>:ud {offset}:w\n{read}{OFFSETS}"
        text += send(Kind.UNTYPED_WRITE, data="r20")
        out = np.ones(4, np.uint32)
        intels = kernel(text, "oa", environment=PLAIN_ENVIRONMENT)
        outcome = launch(intels, 4, 4, out, typed("ud", 1, 2, 3))
        assert out.tolist() == expected and sum(each.count for each in outcome.findings) == count


def test_a_spill_obeys_the_mask_and_each_thread_has_its_own_scratch():
    place = {"address": "r0", "element_size": 64, "scratch_offset": 96, "size": "(16)"}
    text = "and (16) (ne)f0.0 null<1>:ud r10.0<8;8,1>:ud 1:w\n(f0.0) if (16) skip skip\n"
    text += send(Kind.SCRATCH_WRITE, data="r10", **place) + "skip:\nendif (16) next\nnext:\n"
    text += (
        "(W) "
        + send(Kind.SCRATCH_READ, "r20", **place)
        + "shl (16) r12.0<1>:ud r10.0<8;8,1>:ud 2:w\n"
    )
    text += send(Kind.UNTYPED_WRITE, data="r20", size="(16)", lanes=16)
    out = np.zeros(64, np.uint32)
    assert not launch(kernel(text, simd=16, scratch_memory=1024), 64, 32, out).findings
    assert out.tolist() == [n if n % 2 else GARBAGE for n in range(64)]
    outcome = launch(kernel(text, simd=16, scratch_memory=128), 64, 32, out)
    assert [each.message for each in outcome.findings] == [
        "write to byte 132 of scratch memory, 128 bytes, work-item 1, line 5",
        "read of byte 128 of scratch memory, 128 bytes, work-item 0, line 9",
    ]


ATOMICS = {
    "AND": lambda old, x: old & x,
    "OR": lambda old, x: old | x,
    "XOR": lambda old, x: old ^ x,
    "EXCHANGE": lambda old, x: x,
    "INCREMENT": lambda old, x: old + 1,
    "DECREMENT": lambda old, x: old - 1,
    "ADD": lambda old, x: old + x,
    "SUBTRACT": lambda old, x: old - x,
    "REVERSE_SUBTRACT": lambda old, x: x - old,
    "SIGNED_MAX": max,
    "SIGNED_MIN": min,
    "UNSIGNED_MAX": lambda old, x: max(old, x, key=lambda n: n % 2**64),
    "UNSIGNED_MIN": lambda old, x: min(old, x, key=lambda n: n % 2**64),
    "COMPARE_EXCHANGE": lambda old, x: 2 if old == x else old,
    "PREDECREMENT": lambda old, x: old - 1,
}


@pytest.mark.parametrize("operation", AtomicOperation)
@pytest.mark.parametrize(
    ("kind", "type"), [(Kind.UNTYPED_ATOMIC, "d"), (Kind.A64_ATOMIC, "d"), (Kind.A64_ATOMIC, "q")]
)
def test_atomics_take_effect_lane_by_lane(operation, kind, type):
    cell, replies = typed(type, -1), typed(type, *[0] * 8)
    size = cell.itemsize
    text = f"mov (8) r14.0<1>:uq {'r5.0<0;1,0>:uq' if kind.is_a64 else '0:w'}\n"
    text += (
        f"add (8) r20.0<1>:{type} r10.0<8;8,1>:d -3:w\nmov (8) r{20 + size // 4}.0<1>:{type} 2:w\n"
    )
    text += send(kind, "r30", "r14", "r20", operation=operation, replies=True, element_size=size)
    text += addresses(1, size.bit_length() - 1)
    text += send(Kind.A64_SCATTERED_WRITE, "null", "r14", "r30", element_size=size)
    launch(kernel(text, "oa"), 8, 8, cell, replies)
    history = [-1]
    for operand in range(-3, 5):
        history.append(ATOMICS[operation.name](history[-1], operand))
    assert cell.tolist() == history[-1:]
    assert replies.tolist() == (history[1:] if operation.name == "PREDECREMENT" else history[:-1])


def test_a_descriptor_in_a0_may_change_from_round_to_round():
    text = f"""{OFFSETS}(W) mov (1) a0.0<1>:ud 0x02026E00:ud
        again:
        sends (8) null r12 r10 0x4C a0.0
        add (8) r10.0<1>:ud r10.0<8;8,1>:ud 100:w
        (W) add (1) a0.0<1>:ud a0.0<0;1,0>:ud 1:w
        (W) cmp (1) (lt)f0.0 null<1>:ud a0.0<0;1,0>:ud 0x02026E03:ud
        (W&f0.0) jmpi again"""
    buffers = np.zeros((3, 32), np.uint32)
    outcome = launch(kernel(text, "abc"), 32, 16, *buffers)
    assert (buffers == np.arange(32) + np.array([[0], [100], [200]])).all()
    assert outcome.instructions == 4 * (6 + 3 * 5)


def test_endless_new_descriptors_are_refused():
    text = """mov (1) a0.0<1>:ud 0x02026E00:ud
        again:
        sends (8) null r12 r10 0x10C a0.0
        add (1) r2.0<1>:ud r2.0<0;1,0>:ud 1:w
        and (1) r3.0<1>:ud r2.0<0;1,0>:ud 0x7FF:uw
        or (1) a0.0<1>:ud r3.0<0;1,0>:ud 0x02026000:ud
        jmpi again"""
    with pytest.raises(Error, match="more than 512 different descriptors"):
        Bare(text)


def shifted_copy(by, a64=False):
    """o[i + by] = a[i + by] + 1"""
    text = f"add (8) r10.0<1>:d r10.0<8;8,1>:d {by}:d\n"
    if not a64:
        read, write = (
            send(Kind.UNTYPED_READ, "r20", surface=1),
            send(Kind.UNTYPED_WRITE, data="r20"),
        )
        return kernel(
            f"{text}{OFFSETS}{read}add (8) r20.0<1>:ud r20.0<8;8,1>:ud 1:w\n{write}", "oa"
        )
    text += addresses(1, 2) + send(Kind.A64_UNTYPED_READ, "r20", "r14")
    text += "add (8) r20.0<1>:ud r20.0<8;8,1>:ud 1:w\n" + addresses(0, 2)
    text += send(Kind.A64_UNTYPED_WRITE, "null", "r14", "r20")
    return kernel(text.replace(":uq r10.0<8;8,1>:ud", ":q r10.0<8;8,1>:d"), "oa")


@pytest.mark.parametrize(("a64", "lines"), [(False, (5, 7)), (True, (6, 10))])
def test_out_of_bounds_reads_zero_drops_the_write_and_is_reported(a64, lines):
    memory = np.full(16, 5, np.uint32)
    outcome = launch(shifted_copy(1, a64), 16, 8, memory[:8], np.full(6, 10, np.uint32))
    assert memory.tolist() == [5, 11, 11, 11, 11, 11, 1, 1] + [5] * 8
    assert messages(outcome) == [
        ("out-of-bounds", f"read of a[6], 6 elements, work-item 5, line {lines[0]}", 11),
        ("out-of-bounds", f"write to o[8], 8 elements, work-item 7, line {lines[1]}", 9),
    ]


@pytest.mark.parametrize("pitch", [1, 4])
def test_no_lane_slips_past_either_end(pitch):
    wide = {"size": "(16)", "lanes": 16}
    text = f"mul (16) r12.0<1>:d r10.0<8;8,1>:d {pitch}:w\n"
    text += "add (16) r12.0<1>:d r12.0<8;8,1>:d {start}:w\n"
    text += send(Kind.BYTE_WRITE, data="r50", **wide)
    for start, size in itertools.product((-4, -1, 0, 1), range(16 * pitch - 4, 16 * pitch + 6)):
        memory = np.zeros(100, np.uint8)
        executable = kernel(text.format(start=start), simd=16)
        outcome = launch(executable, 16, 16, memory[8 : 8 + size])
        strays = sum(not 0 <= start + pitch * lane <= size - 4 for lane in range(16))
        assert sum(each.count for each in outcome.findings) == strays
        assert not memory[:8].any() and not memory[8 + size :].any()


@pytest.mark.parametrize("a64", [False, True])
def test_offsets_print_signed(a64):
    outcome = launch(shifted_copy(-1, a64), 1, 1, typed("ud", 0), typed("ud", 0))
    assert outcome.findings[0].message.startswith("read of a[-1], 1 element, work-item 0")


def test_a_work_item_is_named_by_its_global_ids():
    text = "mul (8) r12.0<1>:ud r0.6<0;1,0>:ud r2.0<8;8,1>:uw\n"
    text += "shl (8) r12.0<1>:ud r12.0<8;8,1>:ud 2:w\n"
    executable = kernel(text + send(Kind.UNTYPED_WRITE, data="r10"))
    outcome = launch(executable, (4, 8), (4, 4), np.zeros(3, np.uint32), offset=(10, 20))
    assert "o[3], 3 elements, work-item (10, 27)" in outcome.findings[0].message


@pytest.mark.parametrize(
    ("a64", "expected"),
    [(False, "read of a[2], a null pointer"), (True, "read of address 0x8, which is in no buffer")],
)
def test_null_pointers(a64, expected):
    out = np.zeros(8, np.uint32)
    assert launch(shifted_copy(2, a64), 1, 1, out, None).findings[0].message.startswith(expected)
    assert out[2] == 1


def test_an_unbound_surface_is_named():
    run = Bare(send(Kind.UNTYPED_READ, "r20", surface=9))
    assert run.messages == ["read of binding table index 9, which has no buffer, lane 0, line 1"]


def test_a_surface_ends_on_a_dword_but_bounds_go_by_its_true_size():
    memory = np.full(8, 7, np.uint8)
    outcome = launch(shifted_copy(1), 1, 1, memory[:6], np.full(6, 1, np.uint8))
    assert memory.tolist() == [7, 7, 7, 7, 2, 1, 7, 7]
    assert [each.rule for each in outcome.findings] == ["out-of-bounds"] * 2


def test_an_untyped_message_drops_the_low_address_bits():
    out = np.zeros(2, np.uint32)
    text = "mov (8) r12.0<1>:ud 6:w\n" + send(Kind.UNTYPED_WRITE, data="r12")
    (finding,) = launch(kernel(text), 1, 1, out).findings
    assert out.tolist() == [0, 6]
    assert finding.rule == "misaligned-access" and "byte 6 of o" in finding.message


def test_instructions_from_one_place_share_a_finding():
    write = send(Kind.UNTYPED_WRITE, data="r10", components=(0, 1))
    executable, origin = kernel(OFFSETS + write * 3), Origin("unroll", (), Location("k.cl", 15, 3))
    executable = replace(
        executable, code=[replace(each, origin=origin) for each in executable.code]
    )
    outcome = launch(executable, 8, 8, np.zeros(7, np.uint32))
    assert messages(outcome) == [
        ("out-of-bounds", "write to o[7], 7 elements, work-item 6, line 15", 6)
    ]


def test_local_arguments_follow_the_static_data_and_start_as_garbage():
    tile = Parameter("tile", ParameterKind.LOCAL, "uint*", "uint32", size=4, alignment=4)
    text = f"{OFFSETS}add (8) r13.0<1>:ud r12.0<8;8,1>:ud 16:w\n"
    text += send(Kind.UNTYPED_READ, "r20", "r13", surface=254) + send(
        Kind.UNTYPED_WRITE, data="r20"
    )
    text += send(Kind.UNTYPED_WRITE, "null", "r13", "r10", surface=254)
    executable = kernel(text, local_memory=16)
    interface = replace(executable.interface, parameters=(*executable.interface.parameters, tile))
    out = np.ones(8, np.uint32)
    outcome = launch(replace(executable, interface=interface), 8, 4, out, Local(24))
    assert out.tolist() == [GARBAGE] * 6 + [0, 0]
    assert outcome.findings[0].message == "read of tile[6], 6 elements, work-item 6, line 5"


def test_private_memory_is_bounded():
    text = addresses(0, 2) + send(Kind.A64_UNTYPED_WRITE, "null", "r14", "r10")
    payload = (
        PayloadField(PayloadKind.LOCAL_SIZE, 0, 12),
        PayloadField(PayloadKind.PRIVATE_BASE, 32, 8),
    )
    (finding,) = launch(kernel(text, "", payload=payload, private_memory=4), 16, 8).findings
    assert finding.message.startswith("write to byte 32 of private memory, 32 bytes, work-item 8")


def test_constant_data_is_relocated_and_read_only():
    pointer = "(W) mov (1) r5.1<1>:uq 0x0:uq/*@.data.const+4*/\n" + addresses(1, 2)
    text = (
        pointer
        + send(Kind.A64_UNTYPED_READ, "r20", "r14")
        + OFFSETS
        + send(Kind.UNTYPED_WRITE, data="r20")
    )
    segments, out = {Segment.CONSTANTS: typed("ud", 7, 8, 9).tobytes()}, np.zeros(2, np.uint32)
    launch(replace(kernel(text), segments=segments), 2, 2, out)
    assert out.tolist() == [8, 9]
    writer = kernel(pointer + send(Kind.A64_UNTYPED_WRITE, "null", "r14", "r10"))
    with pytest.raises(Error, match="writes to constant data, which is read-only"):
        launch(replace(writer, segments=segments), 2, 2, out)


def test_a_read_only_array_is_never_written():
    frozen = np.frombuffer(bytes(32), np.uint32)
    assert not launch(shifted_copy(0), 8, 8, np.zeros(8, np.uint32), frozen).findings
    with pytest.raises(Error, match="writes to o, which is read-only"):
        launch(shifted_copy(0), 8, 8, frozen, frozen)
    assert not frozen.any()


def test_unset_registers_and_the_rest_of_a_loaded_byte_hold_garbage():
    text = (
        OFFSETS
        + send(Kind.UNTYPED_WRITE, data="r50")
        + send(Kind.BYTE_READ, "r20", surface=1, element_size=1)
    )
    unset, byte = np.zeros(1, np.uint32), typed("ud", 5)
    launch(kernel(text + send(Kind.UNTYPED_WRITE, data="r20", surface=1), "oa"), 1, 1, unset, byte)
    assert (unset[0], byte[0]) == (GARBAGE, GARBAGE & ~0xFF | 5)


@pytest.mark.parametrize(
    "spoil",
    [
        "mov (8) r50.0<1>:ud 1:w\n",
        "mov (16) r47.0<1>:q 1:w\n",
        "math.idiv (8) r49.0<1>:d r10.0<8;8,1>:d r10.0<8;8,1>:d\n",
        "(W) mov (1) a0.0<1>:uw 1600:uw\nmov (8) r[a0.0]<1>:ud 1:w\n",
        send(Kind.UNTYPED_READ, "r47", components=(0, 1, 2, 3)),
    ],
)
def test_no_group_finds_what_an_earlier_one_left_in_a_register(spoil):
    out = np.zeros(40, np.uint32)
    launch(kernel(OFFSETS + send(Kind.UNTYPED_WRITE, data="r50") + spoil), 32, 8, out)
    assert (out[:32] == GARBAGE).all()


def test_a_second_run_reuses_the_steps_but_nothing_that_the_first_left(monkeypatch):
    text = OFFSETS + send(Kind.UNTYPED_WRITE, data="r50") + "mov (8) r50.0<1>:ud 1:w\n"
    executable, buffers = kernel(text), np.zeros((2, 32), np.uint32)
    launch(executable, 16, 8, buffers[0])
    monkeypatch.delattr(MicroProgram, "predecode")
    launch(executable, 32, 8, buffers[1])
    assert buffers.tolist() == [[GARBAGE] * 16 + [0] * 16, [GARBAGE] * 32]
