"""The registers that hold a thread's ids and arguments, and the interface that describes them."""

from backend.abi.interface import (
    IMAGE_FIELDS,
    SAMPLER_FIELDS,
    Binding,
    KernelInterface,
    PayloadField,
    PayloadKind,
)
from backend.abi.signature import ParameterKind
from backend.base.errors import Error
from backend.ir.function import Function, Input, ThreadInput
from backend.ir.images import image_bindings, sampler_bindings
from backend.ir.instruction import Sync
from backend.ir.values import Register
from backend.isa.consistency import INLINE_DATA_BYTES
from backend.isa.operands import VirtualRegister
from backend.select.slices import RegisterSlice

_X_FIRST = (0, 1, 2)
_POINTER = (8, 8)  # size and alignment
_DWORD = (4, 4)
_TRIPLE = (12, 4)
_DESCRIPTIONS = (*IMAGE_FIELDS, *SAMPLER_FIELDS)
_SHAPES = {
    PayloadKind.BUFFER_ADDRESS: _POINTER,
    PayloadKind.PRIVATE_BASE: _POINTER,
    PayloadKind.PRINTF_BUFFER: _POINTER,
    PayloadKind.LOCAL_OFFSET: _DWORD,
    PayloadKind.WORK_DIMENSIONS: _DWORD,
    **dict.fromkeys(_DESCRIPTIONS, _DWORD),
}


class Payload:
    """The registers that are filled before a thread starts, and their interface."""

    def __init__(self, function: Function, simd: int) -> None:
        target = function.target
        self._target = target
        self.computed_slot: RegisterSlice | None = None  # for the prologue to fill
        self.header = self.whole_register("header", 0)
        self.interface = _interface(function, simd)
        end = target.cross_thread_address(self.interface, self.interface.cross_thread_bytes)
        if target.loads_own_payload and end > target.grf_file_bytes - target.grf_bytes:
            raise Error(f"the arguments of {function.name} do not fit in the registers")
        self._fields = {
            (field.kind, field.parameter): VirtualRegister(
                _name(function, field),
                field.size,
                4,
                fixed_address=target.cross_thread_address(self.interface, field.offset),
            )
            for field in self.interface.payload
        }
        self.slices = {
            register: self._slice(register, i) for register, i in function.inputs.items()
        }

    def whole_register(
        self, name: str, number: int, pitch: int = 0, lanes: int = 1
    ) -> RegisterSlice:
        """Or several, if the lanes need them."""
        grf = self._target.grf_bytes
        register = VirtualRegister(name, max(pitch * lanes, grf), grf, number * grf)
        return RegisterSlice(self._target, register, 0, pitch)

    def _slice(self, register: Register, input: Input) -> RegisterSlice:
        target = self._target
        match input.kind:
            case ThreadInput.LOCAL_ID:
                number = target.local_id_register(self.interface.simd, input.position)
                return self.whole_register(register.name, number, 2, self.interface.simd)
            case ThreadInput.GROUP_ID:
                return self.header.element(4 * target.group_id_dwords[input.position])
            case ThreadInput.THREAD_INDEX:
                return self.header.element(4 * target.thread_index_dword)
            case ThreadInput.THREAD_SLOT if target.thread_place_bits:
                self.computed_slot = RegisterSlice(target, VirtualRegister(register.name, 4, 4))
                return self.computed_slot
            case ThreadInput.THREAD_SLOT:
                return self.header.element(4 * target.thread_slot_dword)
        offset = input.position if input.kind is PayloadKind.VALUE else 4 * input.position
        return RegisterSlice(target, self._fields[input.kind, input.parameter], offset)


def _name(function: Function, field: PayloadField) -> str:
    owner = field.parameter
    if owner is not None and field.kind in _DESCRIPTIONS:
        return f"{function.parameters[owner].name}_{field.kind.name.partition('_')[2].lower()}"
    return field.kind.value if owner is None else function.parameters[owner].name


def _interface(function: Function, simd: int) -> KernelInterface:
    read = {(i.kind, i.parameter) for i in function.inputs.values()}
    wanted: list[tuple[PayloadKind, int | None]] = [
        (kind, None) for kind in PayloadKind if (kind, None) in read
    ]
    for index, parameter in enumerate(function.parameters):
        if parameter.kind in (ParameterKind.IMAGE, ParameterKind.SAMPLER):
            wanted += [(kind, index) for kind in _DESCRIPTIONS if (kind, index) in read]
        elif not parameter.is_buffer:
            is_local = parameter.kind is ParameterKind.LOCAL
            wanted.append((PayloadKind.LOCAL_OFFSET if is_local else PayloadKind.VALUE, index))
        elif (PayloadKind.BUFFER_ADDRESS, index) in read or index not in function.buffers:
            wanted.append((PayloadKind.BUFFER_ADDRESS, index))

    target = function.target
    inline = INLINE_DATA_BYTES if target.loads_own_payload else 0
    fields = []
    end = 0
    for kind, owner in wanted:
        size, alignment = _SHAPES.get(kind, _TRIPLE)
        if kind is PayloadKind.VALUE and owner is not None:
            size = function.parameters[owner].size
            alignment = 8 if size >= 8 else 4
        start = end + -end % alignment
        if start < inline < start + size and inline % target.grf_bytes:
            start = inline  # its parts would land in registers of their own, with a gap between
        fields.append(PayloadField(kind, start, size, owner))
        end = start + size
    needs_stack = (PayloadKind.PRIVATE_BASE, None) in read
    return KernelInterface(
        function.name,
        simd,
        function.parameters,
        tuple(fields),
        (*(Binding(*pair) for pair in enumerate(function.buffers)), *image_bindings(function)),
        samplers=tuple(sampler_bindings(function)),
        has_barrier=any(i.sync and Sync.BARRIER in i.sync for i in function.instructions()),
        local_memory=function.local_memory,
        private_memory=function.private_memory if needs_stack else 0,
        variables=function.variables,
        printf_calls=function.printf_calls,
        tags_pointers=function.tags_pointers,
        required_group_size=function.required_group_size,
        has_uniform_groups=function.has_uniform_groups,
        walk_order=_X_FIRST if target.loads_own_payload else None,
        inline_data=inline,
    )
