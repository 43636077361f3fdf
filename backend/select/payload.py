"""The registers that are filled before a thread starts, and the interface that describes them."""

from backend.abi.interface import (
    Binding,
    KernelInterface,
    PayloadField,
    PayloadKind,
)
from backend.abi.signature import ParameterKind
from backend.ir.function import Function, Input, ThreadInput
from backend.ir.instruction import Sync
from backend.ir.values import Register
from backend.isa.operands import VirtualRegister
from backend.select.homes import Home

_POINTER = (8, 8)
_DWORD = (4, 4)
_TRIPLE = (12, 4)  # size and alignment
_SHAPES = {
    PayloadKind.BUFFER_ADDRESS: _POINTER,
    PayloadKind.PRIVATE_BASE: _POINTER,
    PayloadKind.PRINTF_BUFFER: _POINTER,
    PayloadKind.LOCAL_OFFSET: _DWORD,
    PayloadKind.WORK_DIMENSIONS: _DWORD,
}


class Payload:
    def __init__(self, function: Function, simd: int) -> None:
        self._target = function.target
        self.header = self.whole_register("header", 0)
        self.interface = _interface(function, simd)
        start = self._target.cross_thread_register(self.interface) * self._target.grf_bytes
        self._fields = {
            (field.kind, field.parameter): VirtualRegister(
                _name(function, field), field.size, 4, fixed_address=start + field.offset
            )
            for field in self.interface.payload
        }
        self.homes = {register: self._home(register, i) for register, i in function.inputs.items()}

    def whole_register(self, name: str, number: int, step: int = 0) -> Home:
        size = self._target.grf_bytes
        return Home(self._target, VirtualRegister(name, size, size, number * size), 0, step)

    def _home(self, register: Register, input: Input) -> Home:
        target = self._target
        match input.kind:
            case ThreadInput.LOCAL_ID:
                number = target.local_id_register(self.interface.simd, input.position)
                return self.whole_register(register.name, number, step=2)
            case ThreadInput.GROUP_ID:
                return self.header.element(4 * target.group_id_dwords[input.position])
            case ThreadInput.THREAD_SLOT:
                return self.header.element(4 * target.thread_slot_dword)
        offset = input.position if input.kind is PayloadKind.VALUE else 4 * input.position
        return Home(target, self._fields[input.kind, input.parameter], offset)


def _name(function: Function, field: PayloadField) -> str:
    return (
        field.kind.value if field.parameter is None else function.parameters[field.parameter].name
    )


def _interface(function: Function, simd: int) -> KernelInterface:
    read = {(i.kind, i.parameter) for i in function.inputs.values()}
    wanted: list[tuple[PayloadKind, int | None]] = [
        (kind, None) for kind in PayloadKind if (kind, None) in read
    ]
    for index, parameter in enumerate(function.parameters):
        if not parameter.is_buffer:
            is_local = parameter.kind is ParameterKind.LOCAL
            wanted.append((PayloadKind.LOCAL_OFFSET if is_local else PayloadKind.VALUE, index))
        elif (PayloadKind.BUFFER_ADDRESS, index) in read or index not in function.buffers:
            wanted.append((PayloadKind.BUFFER_ADDRESS, index))

    fields = []
    end = 0
    for kind, owner in wanted:
        size, alignment = _SHAPES.get(kind, _TRIPLE)
        if kind is PayloadKind.VALUE and owner is not None:
            size = function.parameters[owner].size
            alignment = 8 if size >= 8 else 4
        fields.append(PayloadField(kind, end + -end % alignment, size, owner))
        end = fields[-1].offset + size
    needs_stack = (PayloadKind.PRIVATE_BASE, None) in read
    return KernelInterface(
        function.name,
        simd,
        function.parameters,
        tuple(fields),
        tuple(Binding(*pair) for pair in enumerate(function.buffers)),
        has_barrier=any(i.sync and Sync.BARRIER in i.sync for i in function.instructions()),
        local_memory=function.local_memory,
        private_memory=function.private_memory if needs_stack else 0,
        variables=function.variables,
        printf_calls=function.printf_calls,
        tags_pointers=function.tags_pointers,
        required_group_size=function.required_group_size,
    )
