"""The load/store cache, and the payload that a kernel loads itself, in assembly of our own."""

from dataclasses import replace

import numpy as np
import pytest

from backend.abi.interface import Binding, KernelInterface, PayloadField, PayloadKind
from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import Error, UnsupportedError
from backend.isa.describe import describe_send
from backend.isa.executable import Executable
from backend.isa.image_messages import CACHE_KINDS
from backend.isa.instruction import instructions_of
from backend.isa.messages import (
    BINDLESS_INDEX,
    LOCAL_MEMORY_INDEX,
    SCRATCH_INDEX,
    AtomicOperation,
    Kind,
    Layout,
    Message,
)
from backend.isa.parser import parse_assembly
from backend.isa.targets import XE2, XE_LP, XE_LPG
from backend.sim.control import CHECK_KINDS
from backend.sim.prologue import surface_fields
from tests.sim.harness import launch

# Two entries, 128 bytes apart. The ids come to r1-r3, the inline data to r4, the rest to r5.
PROLOGUE = """
(W) and (1) r127.2<1>:ud r0.0<0;1,0>:ud 0xFFFFFFC0:ud
(W) and (1) r127.0<1>:uw r0.4<0;1,0>:uw 0xFF:uw
(W) add (1) r127.2<1>:ud r127.2<0;1,0>:ud 32:uw
(W) mad (1) r127.0<1>:ud r127.2<0;0>:ud r127.0<0;0>:uw 192:uw
(W) mov (8) r4.0<1>:ud r1.0<1;1,0>:ud
(W) send.ugm (1) r1 r127 null:0 0xFF000000 0x6220E500
(W) add (1) r127.0<1>:ud r127.0<0;1,0>:ud 128:uw
(W) send.ugm (1) r3 r127 null:0 0xFF000000 0x6210D500
(W) and (1) r127.0<1>:ud r0.0<0;1,0>:ud 0xFFFFFFC0:ud
(W) send.ugm (1) r5 r127 null:0 0xFF000000 0x6210C500
mad (32) r10.0<1>:ud r2.0<1;0>:uw r3.0<1;0>:uw r4.2<0>:uw
mad (32) r10.0<1>:ud r1.0<1;0>:uw r10.0<1;0>:ud r4.0<0>:uw
shl (32) r12.0<1>:ud r10.0<1;1,0>:ud 2:uw
"""
END = "\n(W) send.gtwy (1) null r0 null:0 0x0 0x02000010 {EOT}"
BARRIER = """
(W) mov (1) r100.2<1>:ud 0x100:ud
(W) mov (2) r100.10<1>:ub r0.11<0;1,0>:ub
(W) send.gtwy (1) null r100 null:0 0x0 0x02000004
(W) sync.bar null
"""
STORE = "send.ugm (32) null r12 r20:2 0x0 0x64000504\n"  # r20 to o[item]


def kernel(text, **interface):
    """SIMD32 on Xe2. r10 gets the work-item's number, and r12 four times that.

    The buffer `o` has the binding table index 0, its address in r5.0 and its surface in r5.2.
    """
    output = Parameter("o", ParameterKind.GLOBAL, "uint*", "uint32", size=4, alignment=4)
    payload = (
        PayloadField(PayloadKind.LOCAL_SIZE, 0, 12),
        PayloadField(PayloadKind.BUFFER_ADDRESS, 32, 8, 0),
        PayloadField(PayloadKind.BINDLESS_SURFACE, 40, 4, 0),
    )
    plain = KernelInterface("k", 32, (output,), payload, (Binding(0, 0),), inline_data=32)
    code = parse_assembly(PROLOGUE + text + END, "test.asm", XE2)
    return Executable(code, replace(plain, **{"skip_offset": 128} | interface), target=XE2)


def run(text, values, size=32, **interface):
    """Gives the buffer afterwards, and the messages of the findings."""
    data = np.array(values, np.uint32)
    outcome = launch(kernel(text, **interface), size, size, data, checks=CHECK_KINDS)
    return data.tolist(), [each.message for each in outcome.findings]


@pytest.mark.parametrize(
    ("size", "walk_order", "order", "loads_ids"),
    [
        ((4, 2, 5), None, (0, 1, 2), False),
        ((5, 4, 2), None, (1, 2, 0), False),
        ((4, 5, 2), None, (0, 2, 1), False),
        ((5, 3, 3), None, (0, 1, 2), True),
        ((5, 4, 2), (0, 1, 2), (0, 1, 2), True),
    ],
)
def test_the_entry_and_the_order_of_lanes(size, walk_order, order, loads_ids):
    """Each work-item stores its thread and lane."""
    text = """(W) mov (8) r30.0<1>:uw 0x76543210:v
        (W) add (8) r30.8<1>:uw r30.0<1;1,0>:uw 8:uw
        (W) add (16) r30.16<1>:uw r30.0<1;1,0>:uw 16:uw
        (W) and (1) r31.0<1>:uw r0.4<0;1,0>:uw 0xFF:uw
        mad (32) r20.0<1>:ud r30.0<1;0>:uw r31.0<0;0>:uw 32:uw\n"""
    executable = kernel(text + STORE, walk_order=walk_order)
    places = np.zeros(size[::-1], np.uint32)
    outcome = launch(executable, size, size, places, checks=CHECK_KINDS)
    assert outcome.findings == ()
    assert places.T.transpose(order[::-1]).ravel().tolist() == [*range(places.size)]
    assert outcome.instructions == 2 * (len(executable.code) - (0 if loads_ids else 8))


def test_a_finding_names_the_work_item_in_either_order():
    size = (5, 4, 2)
    outcome = launch(kernel("mov (32) r20.0<1>:ud 0:uw\n" + STORE), size, size, np.zeros(39, "u4"))
    (finding,) = outcome.findings
    assert finding.message.startswith("write to o[39], 39 elements, work-item (4, 3, 1)")


def test_an_entry_between_instructions_is_refused():
    with pytest.raises(Error, match="start at byte 4096, where no instruction starts"):
        run("", [0], skip_offset=4096)


def test_a_vector_load_may_overwrite_its_addresses():
    text = """shl (32) r20.0<1>:ud r10.0<1;1,0>:ud 3:uw
        send.ugm (32) r20 r20 null:0 0x0 0x64401500
        mad (32) r20.0<1>:ud r20.0<1;0>:ud r22.0<1;0>:ud 1000:uw\n"""
    values, findings = run(
        text + "(W) send.ugm (1) r40 r0 null:0 0x0 0x0210071F\n" + STORE, range(64)
    )
    assert (values[:32], findings) == ([2 * n + 1000 * (2 * n + 1) for n in range(32)], [])


def test_flat_addresses_take_a_signed_offset():
    text = """add (16) r14.0<1>:uq r5.0<0;1,0>:uq r12.0<1;1,0>:ud
        add (16|M16) r16.0<1>:uq r5.0<0;1,0>:uq r13.0<1;1,0>:ud
        send.ugm (32) r20 r14 null:0 0x80000 0x08200580
        send.ugm (32) null r14 r20:2 0xFFFFC000 0x08000584\n"""
    values, findings = run(text, range(64))
    assert values[:32] == [*range(33, 64), 31]
    assert findings[0].startswith("write to o[-1], 64 elements, work-item 0")


def test_a_bindless_atomic():
    text = """(W) mov (1) a0.2<1>:ud r5.2<0;1,0>:ud
        mov (32) r14.0<1>:ud 160:uw
        send.ugm (32) r20 r14 r10:2 a0.2 0x2420050C\n"""
    values, findings = run(text + STORE, [0] * 41, size=40)
    assert (values, findings) == ([n * (n - 1) // 2 for n in range(41)], [])


def test_a_surface_that_no_argument_gave_is_refused():
    with pytest.raises(UnsupportedError, match="a0 holds 0x40, which is the offset of no surface"):
        run("(W) mov (1) a0.2<1>:ud 0x40:ud\nsend.ugm (32) r20 r12 null:0 a0.2 0x24200500", [0])


def test_a_transposed_load_and_store():
    text = """(W) mov (1) r14.0<1>:ud 4:uw
        (W) send.ugm (1) r20 r14 null:0 0x0 0x6210A700
        (W) send.ugm (1) null r14 r20:1 0x1C000 0x6200A504\n"""
    assert run(text, range(12), size=1) == ([0, 1, 2, 3, 4, 5, 6, 7, 1, 2, 3, 11], [])


def test_each_thread_has_its_own_part_of_the_scratch_surface():
    text = f"""(W) shr (1) a0.0<1>:ud r0.5<0;1,0>:ud 4:uw
        and (32) r14.0<1>:ud r12.0<1;1,0>:ud 127:uw
        send.ugm (32) null r14 r10:2 a0.0 0x44000504
        {BARRIER}
        send.ugm (32) r20 r14 null:0 a0.0 0x44200500\n"""
    assert run(text + STORE, [0] * 96, 96, scratch_memory=128) == ([*range(96)], [])
    _, findings = run(text + STORE, [0] * 32, scratch_memory=64)
    assert findings[0].startswith("write to byte 64 of scratch memory, 64 bytes, work-item 16")


@pytest.mark.parametrize(("unit", "races"), [("slm", False), ("ugm", True), ("", True)])
def test_local_memory_needs_its_own_fence(unit, races):
    fence = f"(W) send.{unit} (1) r40 r0 null:0 0x0 0x0210001F" if unit else ""
    text = f"""send.slm (32) null r12 r10:2 0x0 0x04000504
        {fence}
        {BARRIER}
        xor (32) r14.0<1>:ud r12.0<1;1,0>:ud 4092:uw
        send.slm (32) r20 r14 null:0 0x0 0x04200500\n"""
    values, findings = run(text + STORE, [0] * 1024, 1024, local_memory=4096)
    assert values == [*range(1023, -1, -1)]
    assert ["races with a write by work-item" in each for each in findings] == [True] * races


def test_a_prefetch_may_pass_the_end():
    assert run("send.ugm (32) null r12 null:0 0x0 0x64000500", [7]) == ([7], [])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("send.ugm (32) r20 r12 r10:2 0x0 0x64200513", "the message 0x64200513 is not simulated"),
        ("send.tgm (16) r20 r12 null:0 0x0 0x62101502", "surface 0 is no image"),
        ("send.ugm (32) r20 r12 null:0 0x0 0x62200500", "it has 32 lanes, but addresses for 16"),
    ],
)
def test_what_is_not_modelled_is_refused(text, reason):
    with pytest.raises(UnsupportedError, match=reason):
        run(text, [0])


@pytest.mark.parametrize("target", [XE_LP, XE_LPG, XE2], ids=lambda target: target.name)
def test_every_kind_decodes_to_what_was_encoded(target):
    for kind in target.messages.kinds:
        message = Message(kind)
        if kind.layout in (Layout.BLOCK, Layout.SCRATCH, Layout.TRANSPOSED, Layout.MEDIA):
            message = Message(kind, element_size=64)
        elif kind.is_lsc or kind.layout is Layout.SAMPLER or kind in CACHE_KINDS:
            message = Message(kind, lanes=16)
        if kind.layout is Layout.ATOMIC:
            message = replace(message, operation=AtomicOperation.UNSIGNED_MIN, replies=True)
        decoded = target.messages.encode(message).meaning
        fixed = {"surface": 0, "replies": message.replies}
        assert replace(decoded, **fixed) == message


@pytest.mark.parametrize(
    ("target", "message", "main"),
    [
        (XE2, Message(Kind.A64_LSC_LOAD, lanes=16), 0x04100580),
        (XE2, Message(Kind.A64_LSC_STORE, lanes=32), 0x08000584),
        (XE_LPG, Message(Kind.A64_LSC_LOAD, lanes=16), 0x08200580),
        (XE2, Message(Kind.LSC_STORE, LOCAL_MEMORY_INDEX, 16), 0x02000504),
        (XE_LPG, Message(Kind.LSC_LOAD, BINDLESS_INDEX, 16, 8, (0, 1)), 0x24801700),
        (XE2, Message(Kind.LSC_STORE, SCRATCH_INDEX, 32), 0x44000504),
    ],
)
def test_descriptors_are_those_of_intels_compiler(target, message, main):
    assert target.messages.encode(message).main == main


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ugm (32) r2 r8 null:0 0x0 0x08801780", "load of 2 qwords from A64 memory, 32 lanes"),
        (
            "slm (16) null r8 r9:1 0xFFFF8000 0x02000904",
            "store of a byte to local memory at offset -8, 16 lanes",
        ),
        ("ugm (1) r2 r8 null:0 a0.0 0x22108500", "block read of 4 bytes from bindless memory"),
        ("ugm (1) null r8 r9:1 0x0 0x0400058C", "atomic add on a dword of A64 memory, 1 lane"),
        ("slm (1) r2 r0 null:0 0x0 0x0210001F", "local memory fence"),
        (
            "ugm (16) r2 r8 r9:1 0x0 0x04100593",
            "atomic float add to untyped global memory, not modelled",
        ),
    ],
)
def test_messages_in_words(text, words):
    (send,) = instructions_of(parse_assembly(f"send.{text}", "", XE2))
    assert describe_send(send) == words
    fields = [*XE2.messages.explain_main(send.descriptors)]
    assert sum(bits.mask for bits, _ in fields) < 1 << 31 and len(fields) >= 4


def test_a_message_follows_the_surface_that_a0_holds():
    """The second round finds the scratch surface where the first found the buffer's."""
    text = """(W) mov (1) a0.2<1>:ud r5.2<0;1,0>:ud
        (W) mov (1) f0.0<1>:uw 0:uw
        mov (32) r20.0<1>:ud 7:uw
        again:
        send.ugm (32) null r12 r20:2 a0.2 0x24000504
        (W) shr (1) a0.2<1>:ud r0.5<0;1,0>:ud 4:uw
        mov (32) r20.0<1>:ud 8:uw
        (W) not (1) f0.0<1>:uw f0.0<0;1,0>:uw
        (W&f0.0) jmpi again"""
    assert run(text, [0] * 32, scratch_memory=128) == ([7] * 32, [])
    executable = kernel(text)
    (field,) = surface_fields(executable.code, executable.interface, XE2).values()
    assert field.parameter == 0
