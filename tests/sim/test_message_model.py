"""Random scattered messages, beside a model that moves one element at a time.

The core has a way of its own for runs, for adjacent elements and for lanes that are not plain.
"""

import numpy as np
import pytest

from backend.isa.messages import Kind, Message
from backend.isa.targets import GEN9
from tests.sim.harness import kernel, launch

LANES = 16
BUFFER_BYTES = 320
ROW_BYTES = 4 * LANES
SHAPES = [
    *[
        (Kind.UNTYPED_READ, Kind.UNTYPED_WRITE, 4, components)
        for components in [(0,), (1,), (0, 1), (1, 2), (0, 2), (0, 1, 2), (0, 1, 2, 3)]
    ],
    *[(Kind.BYTE_READ, Kind.BYTE_WRITE, size, (0,)) for size in (1, 2, 4)],
]


def send(kind, dst="null", address="r12", data="null", predicate="", **fields):
    descriptors = GEN9.messages.encode(Message(kind, lanes=LANES, **fields))
    numbers = f"{descriptors.extended:#x} {descriptors.main:#x}"
    return f"{predicate} sends (16) {dst} {address} {data} {numbers}\n"


def rows_moved(kind, count, first_register, surface):
    """Between the registers and a buffer that holds one row after another."""
    text = ""
    for row in range(count):
        registers = f"r{first_register + 2 * row}"
        operands = {"dst": registers} if kind.reads else {"data": registers}
        text += "shl (16) r14.0<1>:ud r10.0<8;8,1>:ud 2:w\n"
        text += f"add (16) r14.0<1>:ud r14.0<8;8,1>:ud {ROW_BYTES * row}:w\n"
        text += send(kind, address="r14", surface=surface, **operands)
    return text


def message_kernel(kind, size, components):
    """Buffer i holds a row of offsets, one of enables, and the data; o takes the data after."""
    operands = {"dst": "r24"} if kind.reads else {"data": "r24"}
    fields = {"surface": 0, "element_size": size, "components": components}
    return kernel(
        rows_moved(Kind.UNTYPED_READ, 6, 20, surface=1)
        + "cmp (16) (ne)f0.0 null<1>:ud r22.0<8;8,1>:ud 0:w\n"
        + send(kind, address="r20", predicate="(f0.0)", **operands, **fields)
        + rows_moved(Kind.UNTYPED_WRITE, 4, 24, surface=2),
        "mio",
        simd=LANES,
    )


def random_lanes(random, size):
    """Evenly spaced offsets, perhaps near an end, with a few or all of them astray."""
    pitch = random.choice([0, 1, 1, 1, 2, 4]) * size
    start = random.integers(-2, (BUFFER_BYTES - pitch * LANES) // size + 4) * size
    offsets = start + pitch * np.arange(LANES)
    strays = random.random(LANES) < random.choice([0, 0, 0.1, 1])
    offsets[strays] = random.integers(0, BUFFER_BYTES // size + 1, strays.sum()) * size
    return offsets, random.random(LANES) < random.choice([1, 0.9, 0.3])


def modelled(reads, memory, rows, offsets, enabled, size, components):
    """Moves the elements, and gives how many lanes were out of bounds."""
    slots, outside = rows.view(np.uint8).reshape(-1, LANES, 4), set()
    for lane in np.flatnonzero(enabled):
        for row, component in enumerate(components):
            address = offsets[lane] % (1 << 32) + component * size
            is_inside = address + size <= BUFFER_BYTES
            if not is_inside:
                outside.add(lane)
            if reads:
                rows[row, lane] = 0xDEADBEEF
                slots[row, lane, :size] = memory[address : address + size] if is_inside else 0
            elif is_inside:
                memory[address : address + size] = slots[row, lane, :size]
    return len(outside)


@pytest.mark.parametrize("reads", [True, False])
@pytest.mark.parametrize(("read", "write", "size", "components"), SHAPES)
def test_a_message_moves_what_the_model_does(read, write, size, components, reads):
    executable = message_kernel(read if reads else write, size, components)
    random = np.random.default_rng(size)
    for _ in range(40):
        offsets, enabled = random_lanes(random, size)
        memory = random.integers(0, 256, BUFFER_BYTES, np.uint8)
        rows = random.integers(0, 1 << 32, (4, LANES), np.uint32)
        given = np.vstack([offsets, enabled, rows]).astype(np.uint32)
        got_memory, got_rows = memory.copy(), np.zeros_like(rows)
        outcome = launch(executable, LANES, LANES, got_memory, given, got_rows)
        outside = modelled(reads, memory, rows, offsets, enabled, size, components)
        assert got_memory.tolist() == memory.tolist()
        assert got_rows.tolist() == rows.tolist()
        assert sum(finding.count for finding in outcome.findings) == outside
