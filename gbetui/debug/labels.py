"""Names for the bytes of a thread's payload."""

from collections.abc import Iterator

from backend.abi.interface import (
    BARRIER_ID_DWORD,
    GROUP_ID_DWORDS,
    THREAD_SLOT_DWORD,
    KernelInterface,
    PayloadField,
    PayloadKind,
)
from backend.isa.targets import GRF_BYTES
from gbetui.debug.sights import Label

_OF_PARAMETER = {
    PayloadKind.VALUE: "{}",
    PayloadKind.BUFFER_ADDRESS: "address of {}",
    PayloadKind.BUFFER_OFFSET: "offset of {}",
    PayloadKind.LOCAL_OFFSET: "local offset of {}",
}


def payload_labels(interface: KernelInterface) -> Iterator[Label]:
    for axis, dword in zip("xyz", GROUP_ID_DWORDS, strict=True):
        yield Label(f"group id {axis}", 4 * dword, 4)
    yield Label("barrier id", 4 * BARRIER_ID_DWORD, 4)
    yield Label("thread slot", 4 * THREAD_SLOT_DWORD, 4)
    for dimension, axis in enumerate("xyz" if interface.has_local_ids else ""):
        address = interface.local_id_register(dimension) * GRF_BYTES
        yield Label(f"local id {axis}", address, 2 * interface.simd, "uint16")
    start = interface.cross_thread_register * GRF_BYTES
    for field in interface.payload:
        name, dtype = _described(interface, field)
        yield Label(name, start + field.offset, field.size, dtype)


def _described(interface: KernelInterface, field: PayloadField) -> tuple[str, str]:
    is_address = field.size == 8 and field.kind.name.endswith(("ADDRESS", "BASE", "BUFFER"))
    dtype = "uint64" if is_address else "uint8" if field.size % 4 else "uint32"
    if field.kind not in _OF_PARAMETER or field.parameter is None:
        return field.kind.name.lower().replace("_", " "), dtype
    parameter = interface.parameters[field.parameter]
    name = _OF_PARAMETER[field.kind].format(parameter.name)
    if field.kind is PayloadKind.VALUE:
        part = f"+{field.source_offset}" if field.source_offset else ""
        return name + part, parameter.dtype or dtype
    return name, dtype
