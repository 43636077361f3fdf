"""Reads a capture of Intel's driver: what would it have told a GPU to do?

In capture mode the driver writes all memory that a GPU would see into an `.aub` file.
"""

import struct
from dataclasses import dataclass

_MEMORY_WRITE = 0xF706
_GLOBAL_SPACE, _GLOBAL_TABLE_SPACE, _ROOT_TABLE_SPACE = 2, 4, 10
_RING_HINT = 38
_PAGE = 4096
_NULL_SURFACE = 7
_ADDRESS_MASK = (1 << 48) - 1

_LOAD_REGISTER = 0x1100
_BATCH_START, _BATCH_END = 0x31, 0x0A
_BASE_ADDRESSES, _VFE_STATE, _DESCRIPTOR_LOAD, _WALKER = 0x6101, 0x7000, 0x7002, 0x7105


def read_capture(folder):
    """One Dispatch for each launch that was submitted."""
    (path,) = folder.glob("*.aub")
    data = path.read_bytes()
    path.unlink()
    return list(_dispatches(data))


class Memory:
    def __init__(self, pages=None, root=None):
        self._pages = pages or {}
        self.root = root

    def snapshot(self):
        return Memory(dict(self._pages), self.root)

    def write_physical(self, address, data):
        while data:
            number, start = divmod(address, _PAGE)
            piece, data = data[: _PAGE - start], data[_PAGE - start :]
            page = self._pages.get(number, bytes(_PAGE))
            self._pages[number] = page[:start] + piece + page[start + len(piece) :]
            address += len(piece)

    def _page(self, address):
        number = self.root // _PAGE
        for shift in (39, 30, 21, 12):
            (entry,) = struct.unpack_from("<Q", self._pages[number], 8 * (address >> shift & 511))
            number = (entry & _ADDRESS_MASK) // _PAGE
        return self._pages[number]

    def _leaves(self, number, address=0, shift=39):
        """The virtual address and the physical page number of each page under that table."""
        for index, entry in enumerate(struct.unpack("<512Q", self._pages[number])):
            if entry & 1:
                leaf = address | index << shift, (entry & _ADDRESS_MASK) // _PAGE
                yield from [leaf] if shift == 12 else self._leaves(leaf[1], leaf[0], shift - 9)

    def mapped(self):
        """The address and a copy of each stretch of memory that a kernel could reach."""
        stretches = []
        for address, number in self._leaves(self.root // _PAGE):
            if not stretches or stretches[-1][0] + len(stretches[-1][1]) != address:
                stretches.append((address, bytearray()))
            stretches[-1][1].extend(self._pages.get(number, bytes(_PAGE)))
        return stretches

    def read(self, address, size):
        start = address % _PAGE
        pages = range(address - start, address + size, _PAGE)
        return b"".join(map(self._page, pages))[start : start + size]

    def dwords(self, address, count):
        return struct.unpack(f"<{count}I", self.read(address, 4 * count))


def _address(dwords, index):
    return (dwords[index] | dwords[index + 1] << 32) & _ADDRESS_MASK


@dataclass
class Dispatch:
    """One GPGPU_WALKER command, and the state that it runs in."""

    memory: Memory
    commands: dict

    def _base(self, index):
        return _address(self.commands[_BASE_ADDRESSES], index) & -_PAGE

    @property
    def _descriptor(self):
        first = self._base(6) + self.commands[_DESCRIPTOR_LOAD][3]
        return self.memory.dwords(first + 32 * (self.commands[_WALKER][1] & 63), 8)

    @property
    def simd(self):
        return 8 << (self.commands[_WALKER][4] >> 30)

    @property
    def group_count(self):
        return tuple(self.commands[_WALKER][index] for index in (7, 10, 12))

    @property
    def threads(self):
        return self._descriptor[6] & 0x3FF

    def mask(self, thread):
        whole = (1 << self.simd) - 1
        return whole & self.commands[_WALKER][13] if thread == self.threads - 1 else whole

    @property
    def items(self):
        return sum(self.mask(thread).bit_count() for thread in range(self.threads))

    @property
    def thread_slots(self):
        return (self.commands[_VFE_STATE][3] >> 16) + 1

    @property
    def surface_count(self):
        return self._descriptor[4] & 31

    @property
    def has_barrier(self):
        return bool(self._descriptor[6] >> 21 & 1)

    @property
    def local_memory(self):
        code = self._descriptor[6] >> 16 & 31
        return code and 512 << code

    @property
    def scratch_memory(self):
        state = self.commands[_VFE_STATE]
        return 1024 << (state[1] & 15) if _address(state, 1) >> 10 else 0

    def register(self, address):
        """What the driver last loaded into that register of the GPU."""
        return self.commands[_LOAD_REGISTER, address][2]

    def code(self, size):
        return self.memory.read(self._base(10) + self._descriptor[0], size)

    @property
    def _payload_address(self):
        return self._base(8) + self.commands[_WALKER][3]

    @property
    def cross_thread_data(self):
        return self.memory.read(self._payload_address, 32 * (self._descriptor[7] & 0xFF))

    def per_thread_data(self, thread):
        size = 32 * (self._descriptor[5] >> 16)
        start = self._payload_address + len(self.cross_thread_data)
        return self.memory.read(start + thread * size, size)

    def surface(self, index):
        """The address and the size of a binding table entry's buffer; None for a null pointer."""
        table = self._base(4) + (self._descriptor[4] & 0xFFE0)
        (offset,) = self.memory.dwords(table + 4 * index, 1)
        state = self.memory.dwords(self._base(4) + offset, 16)
        last = state[2] & 0x7F | (state[2] >> 16 & 0x3FFF) << 7 | state[3] >> 21 << 21
        return None if state[0] >> 29 == _NULL_SURFACE else (_address(state, 8), last + 1)


def _memory_writes(data):
    offset = 0
    while offset < len(data):
        length, kind = struct.unpack_from("<HH", data, offset)
        if kind == _MEMORY_WRITE:
            address, flags, size = struct.unpack_from("<QII", data, offset + 4)
            yield address, flags >> 28, flags >> 20 & 0xFF, data[offset + 20 : offset + 20 + size]
        offset += 4 * (length + 1)


def _dispatches(data):
    memory, commands = Memory(), {}
    for address, space, hint, content in _memory_writes(data):
        if space == _GLOBAL_TABLE_SPACE:
            continue
        memory.write_physical(address, content)
        if space == _ROOT_TABLE_SPACE:
            memory.root = address & -_PAGE
        if (space, hint) == (_GLOBAL_SPACE, _RING_HINT):
            for name, dwords in _ring_commands(memory, content):
                commands[(name, dwords[1]) if name == _LOAD_REGISTER else name] = dwords
                if name == _WALKER:
                    yield Dispatch(memory.snapshot(), dict(commands))


def _length(first):
    return 1 if first >> 23 < 0x10 or first >> 24 == 0x69 else (first & 0xFF) + 2


def _ring_commands(memory, ring):
    dwords, index = struct.unpack(f"<{len(ring) // 4}I", ring), 0
    while index < len(dwords):
        if dwords[index] >> 23 == _BATCH_START:
            yield from _batch_commands(memory, _address(dwords, index + 1))
        index += _length(dwords[index])


def _batch_commands(memory, address):
    while (first := memory.dwords(address, 1)[0]) >> 23 != _BATCH_END:
        dwords = memory.dwords(address, _length(first))
        yield first >> 16, dwords
        is_jump = first >> 23 == _BATCH_START
        address = _address(dwords, 1) if is_jump else address + 4 * len(dwords)
