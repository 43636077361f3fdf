"""Checks that run between passes, so that a broken function is blamed on the pass that broke it."""

from collections.abc import Set
from typing import NoReturn

from backend.abi.signature import ImageAccess, ImageKind, ParameterKind
from backend.base.errors import InternalError
from backend.ir import opcodes
from backend.ir.analysis.flow import Dominance, predecessors
from backend.ir.function import Block, Function
from backend.ir.instruction import (
    BLOCK_COMPONENTS,
    MAX_COMPONENTS,
    SUB_GROUP_COMPONENTS,
    Access,
    ImageUse,
    Instruction,
    Space,
)
from backend.ir.opcodes import Opcode
from backend.ir.passes.uniforms import own_difference, own_lane_reads
from backend.ir.printer import format_instruction
from backend.ir.types import Family, Type
from backend.ir.values import Register
from backend.isa.messages import LOCAL_MEMORY_INDEX

Families = tuple[Family, ...]

_ONLY_AT_THE_ENDS = opcodes.TERMINATORS | {Opcode.PHI}  # of a block


def verify(function: Function, accepted: Set[Instruction] = frozenset()) -> None:
    """The function's blocks must be in order. Passes share most instructions, which never change:
    those that were `accepted` before are only checked for their place."""
    verify_blocks(function, accepted)
    for position, block in enumerate(function.blocks):
        _require(block.label == position, block.terminator, "its block is out of order")
    last = function.blocks[-1].terminator
    _require(last.opcode is Opcode.RET, last, "the last block must be the one that returns")
    _verify_loops(function)
    if function.is_ssa:
        _verify_dominance(function)
    else:
        _verify_writers(function)
    if function.uniforms or not function.is_ssa:
        _verify_uniforms(function)


def _require(condition: bool, instruction: Instruction, problem: str) -> None:
    if not condition:
        _reject(instruction, problem)


def _reject(instruction: Instruction, problem: str) -> NoReturn:
    message = f"{format_instruction(instruction)}: {problem}"
    raise InternalError(message, instruction.origin.location)


def verify_blocks(function: Function, accepted: Set[Instruction] = frozenset()) -> None:
    """What must hold in whatever order the blocks stand."""
    sources: dict[int, set[int]] = {block.label: set() for block in function.blocks[1:]}
    for block in function.blocks:
        _verify_block(function, block, accepted)
        for target in block.successors:
            _require(target in sources, block.terminator, "it leads to the entry, or to no block")
            sources[target].add(block.label)
    ends = [block.terminator for block in function.blocks]
    returns = [end for end in ends if end.opcode is Opcode.RET]
    _require(len(returns) == 1, (returns or ends)[-1], "exactly one block must return")
    for block in function.blocks:
        for phi in block.phis:
            fits = sorted(phi.labels) == sorted(sources.get(block.label, ()))
            _require(fits, phi, "its labels are not the predecessors")


def _verify_block(function: Function, block: Block, accepted: Set[Instruction]) -> None:
    ends_once = "a block ends with its only branch"
    _require(block.terminator.opcode in opcodes.TERMINATORS, block.terminator, ends_once)
    for instruction in block.body:
        if instruction.opcode in _ONLY_AT_THE_ENDS:
            is_phi = instruction.opcode is Opcode.PHI
            _reject(instruction, "phis must open their block" if is_phi else ends_once)
    for instruction in block.instructions:
        if instruction not in accepted:
            _verify_instruction(function, instruction)


def _verify_instruction(function: Function, instruction: Instruction) -> None:
    dsts = tuple([dst.family for dst in instruction.dsts])
    sources = tuple([source.family for source in instruction.sources])
    fits = (dsts, sources) == expected_families(instruction)
    _require(fits, instruction, "its operands do not fit its opcode and type")
    _require(_takes_type(instruction), instruction, "its opcode does not take this type")
    if instruction.access:
        _verify_access(function, instruction, instruction.access)
    if instruction.image:
        _verify_image_use(function, instruction, instruction.image)


def _takes_type(instruction: Instruction) -> bool:
    opcode = instruction.opcode
    type = instruction.type
    if Type.BOOL in (type, instruction.source_type):
        return opcode in opcodes.ON_BOOLS
    if opcode in opcodes.BIT_COUNTS or opcode is Opcode.SIMD_SHUFFLE:
        return type is Type.UINT32
    if opcode in opcodes.ACROSS_LANES:
        return type.family >= Family.DWORD
    return opcode not in (opcodes.INTEGER_ONLY if type.is_float else opcodes.FLOAT_ONLY)


def _verify_access(function: Function, i: Instruction, access: Access) -> None:
    known = all(s < len(function.buffers) or s == LOCAL_MEMORY_INDEX for s in access.surfaces)
    _require(known, i, "no buffer has this binding table index")
    family = i.type.family
    results = len(i.dsts)
    data = len(i.data)
    widths: Families
    if access.is_sub_group:
        moved, other = (results, data) if i.opcode is Opcode.LOAD else (data, results)
        is_plain = not (access.operation or access.is_block or access.is_mixed or i.type.is_float)
        is_whole = moved > 1 or family is not Family.BYTE or function.target.has_load_store_cache
        is_served = access.space is not Space.LOCAL or function.target.has_local_blocks
        fits = is_plain and is_whole and is_served and moved in SUB_GROUP_COMPONENTS and not other
    elif access.operation:
        widths = (Family.DWORD,) if access.surfaces else (Family.DWORD, Family.QWORD)
        fits = family in widths and results <= 1 and data == access.operation.operand_count
    elif access.is_block:
        is_one_buffer = len(access.surfaces) == 1 and LOCAL_MEMORY_INDEX not in access.surfaces
        is_dwords = access.aligned and family is Family.DWORD and results in BLOCK_COMPONENTS
        fits = i.opcode is Opcode.LOAD and is_one_buffer and is_dwords and not data
    else:
        most = MAX_COMPONENTS if access.aligned else 1
        widths = (Family.DWORD,) if access.aligned else (Family.BYTE, Family.WORD, Family.DWORD)
        moved, other = (results, data) if i.opcode is Opcode.LOAD else (data, results)
        fits = family in widths and 0 < moved <= most and not other
    _require(fits, i, "no message moves these values")


def _verify_image_use(function: Function, i: Instruction, use: ImageUse) -> None:
    parameters = dict(enumerate(function.parameters))
    image = parameters[use.parameter].image if use.parameter in parameters else None
    if image is None:
        _reject(i, f"parameter {use.parameter} is no image")
    _require(use.coordinates == image.kind.coordinates, i, "its coordinates do not fit the image")
    reads = i.opcode in opcodes.IMAGE_READS
    refused = ImageAccess.WRITE_ONLY if reads else ImageAccess.READ_ONLY
    _require(image.access is not refused, i, f"the image is {refused}")
    if isinstance(use.sampler, int):
        kind = parameters[use.sampler].kind if use.sampler in parameters else None
        _require(kind is ParameterKind.SAMPLER, i, f"parameter {use.sampler} is no sampler")
    if i.opcode is not Opcode.TEXEL_LOAD:
        is_sample = i.opcode is Opcode.SAMPLE
        _require(is_sample == (use.sampler is not None), i, "exactly a SAMPLE needs a sampler")
    data = len(i.sources) - use.coordinates
    moved, other = (len(i.dsts), data) if reads else (data, len(i.dsts))
    if i.opcode in opcodes.MEDIA_BLOCKS:
        parts = 1 + use.has_pairs
        widths = [Family.DWORD] if use.has_pairs else [Family.BYTE, Family.WORD, Family.DWORD]
        fits = image.kind is ImageKind.TWO_D and i.type.family in widths and moved % parts == 0
    else:
        fits = i.type.family is Family.DWORD and moved <= MAX_COMPONENTS and not use.has_pairs
    _require(fits and moved > 0 and not other, i, "no message moves these values")


def _verify_loops(function: Function) -> None:
    """Each is a stretch of blocks with one jump back, and they nest."""
    latches: dict[int, int] = {}
    for block in function.blocks:
        headers = [target for target in block.successors if target <= block.label]
        is_only = len(headers) <= 1 and latches.keys().isdisjoint(headers)
        _require(is_only, block.terminator, "a loop has one jump back, and a block at most one")
        latches.update(dict.fromkeys(headers, block.label))
    enclosing: list[int] = []
    for header, latch in sorted(latches.items()):
        while enclosing and enclosing[-1] < header:
            enclosing.pop()
        nests = not enclosing or latch < enclosing[-1]
        _require(nests, function.blocks[latch].terminator, "its loop overlaps another")
        enclosing.append(latch)
    for block, sources in zip(function.blocks[1:-1], predecessors(function)[1:], strict=False):
        is_reached = min(sources, default=block.label) < block.label
        _require(is_reached, block.terminator, "no earlier block leads to its block")


def expected_families(instruction: Instruction) -> tuple[Families, Families]:
    opcode = instruction.opcode
    own = (instruction.type.family,)
    if opcode in opcodes.BINARY or opcode is Opcode.SIMD_SHUFFLE:
        return own, own * 2
    if opcode in opcodes.UNARY or opcode in opcodes.ACROSS_LANES:
        return own, own
    if opcode in opcodes.COMPARISONS:
        return (Family.BOOL,), own * 2
    if opcode in opcodes.ACCESSES and (access := instruction.access):
        address = (Family.DWORD if access.surfaces else Family.QWORD,)
        index = (Family.WORD,) if access.is_mixed else ()
        return own * len(instruction.dsts), address + index + own * len(instruction.data)
    if use := instruction.image:
        data = own * (len(instruction.sources) - use.coordinates)
        return own * len(instruction.dsts), (Family.DWORD,) * use.coordinates + data
    source = (instruction.source_type or instruction.type).family
    match opcode:
        case Opcode.CVT | Opcode.SAT_CVT:
            return own, (source,)
        case Opcode.BITCAST:
            return own * max(source // own[0], 1), (source,) * max(own[0] // source, 1)
        case Opcode.SEL:
            return own, (Family.BOOL, *own * 2)
        case Opcode.MAD:
            return own, own * 3
        case Opcode.PHI:
            return own, own * len(instruction.labels)
        case Opcode.BRA:
            return (), (Family.BOOL,) * (len(instruction.labels) - 1)
        case Opcode.SYNC | Opcode.RET:
            return (), ()
    return own, ()


def _verify_dominance(function: Function) -> None:
    dominance = Dominance(function)
    defined_in = dict.fromkeys(function.inputs, 0)  # the block that writes each register

    def require_available(source: Register, label: int, user: Instruction) -> None:
        if source not in defined_in or not dominance.dominates(defined_in[source], label):
            _reject(user, f"%{source.name} is not written on every path here")

    for block in function.blocks:
        label = block.label
        for instruction in block.instructions:
            if instruction.opcode is not Opcode.PHI:
                for source in instruction.sources:
                    if isinstance(source, Register) and defined_in.get(source) != label:
                        require_available(source, label, instruction)
            for dst in instruction.dsts:
                if dst in defined_in:
                    _reject(instruction, f"%{dst.name} is written twice")
                defined_in[dst] = label
    for block in function.blocks:
        for phi in block.phis:
            for label, source in phi.incoming.items():
                if isinstance(source, Register):
                    require_available(source, label, phi)


def _verify_writers(function: Function) -> None:
    """Outside SSA form, this is all that can be asked."""
    written = function.definitions().keys() | function.inputs.keys()
    for instruction in function.instructions():
        read = instruction.registers_read()
        _require(written.issuperset(read), instruction, "a source is never written")


def _verify_uniforms(function: Function) -> None:
    for instruction in function.instructions():
        if not function.uniforms.isdisjoint(instruction.dsts):
            own = own_lane_reads(instruction)
            _require(function.uniforms.issuperset(own), instruction, "a source is not uniform")
            _require(not own_difference(instruction), instruction, "its result is never uniform")
        if instruction.access and instruction.access.is_block:
            is_uniform = function.uniforms.issuperset(instruction.dsts)
            _require(is_uniform, instruction, "only a uniform load can read a block")
