"""Who lives in the register file. For code that was not compiled here, what its listing shows."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from backend.abi.interface import KernelInterface
from backend.base.fast_dataclasses import replace
from backend.isa.instruction import Instruction
from backend.isa.targets import GRF_BYTES, GRF_COUNT
from backend.ra.placement import Placement
from gbetui.document.operands import accesses


def apparent_placements(
    instructions: Sequence[Instruction], interface: KernelInterface | None
) -> list[Placement]:
    """A register is taken from a write to the last read before the next. Branches are ignored.

    A value is named after the opcode that wrote it, or after its part of the payload.
    """
    payload = _payload_names(interface) if interface else {}
    ended: list[Placement] = []
    current: dict[int, Placement] = {}
    for position, instruction in enumerate(instructions):
        for name, _, addresses in accesses(instruction):
            for number, is_whole in _coverage(addresses):
                start, old = number * GRF_BYTES, current.get(number)
                if name == "dst" and (old is None or (is_whole and not instruction.predicate)):
                    ended += [old] if old else []
                    mnemonic = instruction.opcode.mnemonic
                    current[number] = Placement(mnemonic, start, GRF_BYTES, position, position)
                elif old:
                    current[number] = replace(old, last=position)
                else:
                    label = payload.get(number, "in")
                    current[number] = Placement(label, start, GRF_BYTES, 0, position, True)
    return _merged([*ended, *current.values()])


def first_writes(instructions: Sequence[Instruction]) -> dict[int, int]:
    """By the address of each byte, the first position in the listing that writes it."""
    positions: dict[int, int] = {}
    seen: set[frozenset[int]] = set()
    for position, instruction in enumerate(instructions):
        for name, _, addresses in accesses(instruction):
            if name == "dst" and addresses not in seen:
                seen.add(addresses)
                positions |= dict.fromkeys((a for a in addresses if a not in positions), position)
    return positions


@lru_cache(maxsize=4096)
def _coverage(addresses: frozenset[int]) -> list[tuple[int, bool]]:
    """Each register that is touched, and whether all of it is."""
    counts = Counter(address // GRF_BYTES for address in addresses)
    return [(number, n == GRF_BYTES) for number, n in counts.items() if number < GRF_COUNT]


def _merged(placements: list[Placement]) -> list[Placement]:
    """Neighbouring registers that are written and last read together hold one value."""
    merged: list[Placement] = []
    for each in sorted(placements, key=lambda p: (p.first, p.last, p.address)):
        last = merged[-1] if merged and not each.is_payload else None
        if last and each == replace(last, address=last.address + last.size, size=each.size):
            merged[-1] = replace(last, size=last.size + each.size)
        else:
            merged.append(each)
    return merged


def _payload_names(interface: KernelInterface) -> dict[int, str]:
    names = {0: "header"}
    for dimension, axis in enumerate("xyz" if interface.has_local_ids else ""):
        registers = range(*map(interface.local_id_register, (dimension, dimension + 1)))
        names |= dict.fromkeys(registers, f"lid.{axis}")
    for field in interface.payload:
        names[interface.cross_thread_register + field.offset // GRF_BYTES] = "args"
    return names
