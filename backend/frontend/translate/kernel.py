"""A kernel's way in and out: its arguments, its attributes and its end."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from backend.abi.interface import PayloadKind, StoredVariable
from backend.abi.signature import Parameter, ParameterKind, require_room_for
from backend.base.errors import Error
from backend.frontend.builtins.out_pointers import without_out_pointers
from backend.frontend.declarations import Declaration
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Argument, Definition
from backend.frontend.options import BuildOptions
from backend.frontend.signature import attribute
from backend.frontend.translate import memory
from backend.frontend.translate.datum import Datum, leaves_of
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.frame import Frame
from backend.frontend.translate.pointers import fixed_reads
from backend.frontend.translate.probes import Probes
from backend.frontend.translate.storage import Storage
from backend.ir.function import Function, Input
from backend.ir.instruction import Instruction, Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Value
from backend.isa.targets import Target


class Translation(NamedTuple):
    module: Module
    kernel: Definition
    function: Function
    values: Mapping[str, Datum]  # what each LLVM value became
    allocations: tuple[StoredVariable, ...]  # all that lives in memory, with or without a name


def translate_kernel(
    module: Module,
    given: Definition,
    parameters: tuple[Parameter, ...],
    options: BuildOptions,
    target: Target,
) -> Translation:
    require_room_for(parameters)
    kernel = without_out_pointers(given, keeps_events=options.is_for_checks)
    b = Emitter(kernel.origin, target)
    storage = Storage(b, options.is_for_checks)
    values: dict[str, Datum] = {}
    places: dict[str, memory.ArgumentPlace] = {}
    for index, (argument, parameter) in enumerate(zip(kernel.arguments, parameters, strict=True)):
        place = memory.ArgumentPlace(index, _register_name(parameter.name, index))
        offsets = argument.by_value and fixed_reads(kernel, argument.name)
        if offsets and all(0 <= offset < parameter.size for offset in offsets.values()):
            places |= {n: memory.ArgumentPlace(index, place.name, at) for n, at in offsets.items()}
        else:
            leaves = _receive(b, storage, argument, parameter, place)
            values[argument.name] = Datum(argument.type, leaves)

    start = b.new_block()
    b.enter(start)
    probes = Probes(b, storage) if options.is_for_checks else None
    Frame(b, storage, probes, options, module, kernel, values, argument_places=places).translate()
    returns = (s.origin for s in kernel.statements() if s.opcode == "ret")
    b.parent = next(returns, kernel.origin)
    b.rule = "translate"
    b.add(Instruction(Opcode.RET, Type.BOOL, (), (), b.new_origin()))

    b.parent = kernel.origin
    b.enter(b.prologue)
    b.jump(start)
    b.enter(b.setup)
    storage.emit_setup()
    b.jump(b.prologue)
    function = Function(
        kernel.name,
        target,
        parameters,
        {register: input for (input, _), register in b.inputs.items()},
        b.blocks(),
        kernel.location,
        local_memory=storage.local.size,
        private_memory=storage.private.size,
        segments=storage.segments(),
        pointers=tuple(storage.pointers),
        printf_calls=tuple(storage.printf_calls.values()),
        variables=tuple(storage.variables),
        tags_pointers=options.is_for_checks,
        required_group_size=_required_group_size(module, kernel, target),
        required_simd=next(map(int, attribute(module, kernel, "intel_reqd_sub_group_size")), None),
        keeps_denormals=options.keeps_denormals,
        register_numbers=b.register_numbers,
    )
    return Translation(module, given, function, values, tuple(storage.allocations))


def _register_name(name: str, index: int) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else f"arg{index}"


def _receive(
    b: Emitter,
    storage: Storage,
    argument: Argument,
    parameter: Parameter,
    place: memory.ArgumentPlace,
) -> tuple[Value, ...]:
    index = place.parameter
    name = place.name
    if parameter.is_buffer:
        return (b.input(Input(PayloadKind.BUFFER_ADDRESS, index), Family.QWORD, name),)
    if parameter.kind is ParameterKind.LOCAL:
        offset = b.input(Input(PayloadKind.LOCAL_OFFSET, index), Family.DWORD, name)
        return (storage.local_argument(offset, parameter.alignment),)
    if argument.by_value:  # it is written, or indexed by a variable, so it needs an address
        alignment = max(parameter.alignment, 4)
        pointer = storage.private_pointer(parameter.size, alignment, Declaration(parameter.name))
        memory.copy_whole(b, memory.Place(pointer, Space.PRIVATE, 4), place, parameter.size)
        return (pointer,)
    leaves = leaves_of(argument.type)
    if all(leaf.bits == leaf.type.family > Family.BOOL for leaf in leaves):
        return tuple(memory.argument_part(b, place, leaf) for leaf in leaves)
    return memory.load(b, place, argument.type).leaves


def _required_group_size(
    module: Module, kernel: Definition, target: Target
) -> tuple[int, int, int] | None:
    sizes = attribute(module, kernel, "reqd_work_group_size")
    if len(sizes) != 3:
        return None
    x, y, z = map(int, sizes)
    most = target.max_work_group_size
    if not 0 < x * y * z <= most:
        limit = f"a work-group holds at most {most} work-items on {target.name.capitalize()}"
        raise Error(f"reqd_work_group_size({x}, {y}, {z}) cannot be met: {limit}")
    return x, y, z
