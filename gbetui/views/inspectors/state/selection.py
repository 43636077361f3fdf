"""What a click on a value chooses: its name, its bytes and its text."""

import numpy as np

from backend.isa.targets import GRF_BYTES, GRF_COUNT
from gbetui.debug.sights import PRIVATE_MEMORY, REGISTER_FILE, Memory, Place
from gbetui.run.registers import DTYPES
from gbetui.run.run import format_number
from gbetui.views.inspectors.state.numbers import HEX, read_as, text_in
from gbetui.views.inspectors.state.scene import Scene, own_memory_name

_WIDEST = np.dtype(np.uint64).itemsize


def register_choice(scene: Scene, address: int, suffix: str) -> tuple[str, Place, str]:
    suffix = "ud" if suffix == HEX else suffix
    value = read_as(scene.thread.registers.reshape(-1)[address:][:_WIDEST], suffix)[0]
    name = f"r{address // GRF_BYTES}"
    start = address - address % GRF_BYTES
    if address >= GRF_COUNT * GRF_BYTES:
        owners = (each for each in scene.labels if 0 <= address - each.address < each.size)
        name, start = next(((each.name, each.address) for each in owners), (name, start))
    name += f".{(address - start) // value.itemsize}:{suffix}"
    return name, Place(REGISTER_FILE, address, value.itemsize), format_number(value)


def memory_choice(
    scene: Scene, name: str, offset: int, size: int, suffix: str
) -> tuple[str, Place, str]:
    """Without a suffix, the choice is the element that an access touches, and has no text."""
    if (memory := scene.memories.get(name)) is None:  # such as printf's buffer
        return f"{name}[{offset}]", Place(name, offset, size), ""
    value = text_in(read_as(memory.data, suffix)[offset // size], suffix) if suffix else ""
    if memory.kind == "private" and name == own_memory_name(scene.work_item):
        frame = scene.thread.index * len(scene.thread.work_items) + scene.channel
        name = PRIVATE_MEMORY
        offset = frame * memory.data.nbytes + offset
    suffix = "ud" if suffix == HEX else suffix
    return name + _subscript(memory, offset, size, suffix), Place(name, offset, size), value


def _subscript(memory: Memory, offset: int, size: int, suffix: str) -> str:
    """As the session reads it back: its index counts the kernel's elements, such as float4."""
    if not suffix:
        return f"[{offset // (memory.element_size or memory.data.itemsize)}]"
    fits = not memory.element_size % size
    step = memory.element_size if memory.element_size and fits else size
    index, rest = divmod(offset, step)
    is_own_type = fits and DTYPES[suffix] == memory.data.dtype
    return f"[{index}]" + f".{rest // size}" * (step > size) + f":{suffix}" * (not is_own_type)
