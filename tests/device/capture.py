"""Reads a capture of Intel's driver: what would it have told a GPU to do?

In capture mode the driver writes all memory that a GPU would see into an `.aub` file.
"""

import struct

from tests.device.walkers import (
    ADDRESS_MASK,
    BASE_ADDRESSES,
    LOAD_REGISTER,
    WALKERS,
    State,
    address_in,
)

_MEMORY_WRITE = 0xF706
_GLOBAL_SPACE, _GLOBAL_TABLE_SPACE, _ROOT_TABLE_SPACE = 2, 4, 10
_RING_HINT = 38
_PAGE = 4096
_BATCH_START, _BATCH_END = 0x31, 0x0A
_BASES = (1, 4, 6, 8, 10)  # the dwords of that command at which an address starts


def read_capture(folder):
    """One walker for each launch that was submitted."""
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
            number = (entry & ADDRESS_MASK) // _PAGE
        return self._pages[number]

    def _leaves(self, number, address=0, shift=39):
        """The virtual address and the physical page number of each page under that table."""
        for index, entry in enumerate(struct.unpack("<512Q", self._pages[number])):
            if entry & 1:
                leaf = address | index << shift, (entry & ADDRESS_MASK) // _PAGE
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


def _memory_writes(data):
    offset = 0
    while offset < len(data):
        length, kind = struct.unpack_from("<HH", data, offset)
        if kind == _MEMORY_WRITE:
            address, flags, size = struct.unpack_from("<QII", data, offset + 4)
            yield address, flags >> 28, flags >> 20 & 0xFF, data[offset + 20 : offset + 20 + size]
        offset += 4 * (length + 1)


def _dispatches(data):
    memory = Memory()
    commands = {}
    bases = {}
    for address, space, hint, content in _memory_writes(data):
        if space == _GLOBAL_TABLE_SPACE:
            continue
        memory.write_physical(address, content)
        if space == _ROOT_TABLE_SPACE:
            memory.root = address & -_PAGE
        if (space, hint) == (_GLOBAL_SPACE, _RING_HINT):
            for name, dwords in _ring_commands(memory, content):
                commands[(name, dwords[1]) if name == LOAD_REGISTER else name] = dwords
                if name == BASE_ADDRESSES:  # bit 0 says that the command changes this one
                    bases |= {n: address_in(dwords, n) & -_PAGE for n in _BASES if dwords[n] & 1}
                if name in WALKERS:
                    state = State(memory.snapshot(), dict(commands), dict(bases))
                    yield WALKERS[name](state, dwords)


def _length(first):
    return 1 if first >> 23 < 0x10 or first >> 24 == 0x69 else (first & 0xFF) + 2


def _ring_commands(memory, ring):
    dwords, index = struct.unpack(f"<{len(ring) // 4}I", ring), 0
    while index < len(dwords):
        if dwords[index] >> 23 == _BATCH_START:
            yield from _batch_commands(memory, address_in(dwords, index + 1))
        index += _length(dwords[index])


def _batch_commands(memory, address):
    while (first := memory.dwords(address, 1)[0]) >> 23 != _BATCH_END:
        dwords = memory.dwords(address, _length(first))
        yield first >> 16, dwords
        is_jump = first >> 23 == _BATCH_START
        address = address_in(dwords, 1) if is_jump else address + 4 * len(dwords)
