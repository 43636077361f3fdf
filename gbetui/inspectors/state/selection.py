"""What a click on a value chooses: its name, its bytes and its text."""

import numpy as np

from backend.isa.targets import GRF_BYTES, GRF_COUNT
from gbetui.debugging.sights import REGISTER_FILE, Place
from gbetui.inspectors.state.numbers import HEX, read_as
from gbetui.inspectors.state.scene import Scene
from gbetui.launch.run import format_number

_WIDEST = np.dtype(np.uint64).itemsize


def register_choice(scene: Scene, address: int, suffix: str) -> tuple[str, Place, str]:
    suffix = "ud" if suffix == HEX else suffix
    value = read_as(scene.thread.registers.reshape(-1)[address:][:_WIDEST], suffix)[0]
    name, start = f"r{address // GRF_BYTES}", address - address % GRF_BYTES
    if address >= GRF_COUNT * GRF_BYTES:
        owners = (each for each in scene.labels if 0 <= address - each.address < each.size)
        name, start = next(((each.name, each.address) for each in owners), (name, start))
    name += f".{(address - start) // value.itemsize}:{suffix}"
    return name, Place(REGISTER_FILE, address, value.itemsize), format_number(value)


def memory_choice(
    scene: Scene, name: str, offset: int, size: int, text: str
) -> tuple[str, Place, str]:
    element_size = scene.memories[name].data.itemsize if name in scene.memories else 1
    return f"{name}[{offset // element_size}]", Place(name, offset, size), text
