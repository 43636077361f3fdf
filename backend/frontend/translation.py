"""Translating a kernel from LLVM IR to GBE IR: its arguments, its attributes and its statements."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from backend.abi.interface import PayloadKind, StoredVariable
from backend.abi.signature import Parameter, ParameterKind, require_room_for
from backend.base.errors import Error, UnsupportedError
from backend.base.marks import GLOBAL_MEM_FENCE, LOCAL_MEM_FENCE, Mark, Purpose
from backend.frontend.builtins.call import Call, CallArgument
from backend.frontend.builtins.dispatch import translate_call, translate_division
from backend.frontend.builtins.out_pointers import without_out_pointers
from backend.frontend.llvm import types
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.source_types import (
    Declaration,
    declaration_of,
    declared_before,
    private_variables,
)
from backend.frontend.llvm.syntax import Argument, Definition, Operand, Statement
from backend.frontend.options import BuildOptions
from backend.frontend.signature import attribute
from backend.frontend.translate import memory
from backend.frontend.translate import probes as probing
from backend.frontend.translate.atomics import translate_atomic
from backend.frontend.translate.datum import Datum, from_bits, from_elements, leaves_of
from backend.frontend.translate.emitter import Edge, Emitter, OpenBlock
from backend.frontend.translate.handles import Handles, handle_of
from backend.frontend.translate.integers import Integers
from backend.frontend.translate.operations import OPERATIONS
from backend.frontend.translate.orders import fence, in_order, ordering_of_statement
from backend.frontend.translate.probes import Probes
from backend.frontend.translate.spaces import Spaces, SpaceTracer
from backend.frontend.translate.storage import Storage, fixed_reads
from backend.ir.function import Function, Input
from backend.ir.instruction import Instruction, Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import FALSE, Value, constant
from backend.isa.targets import Target

_MAX_SPLIT_COPY = 1024  # bytes of a struct whose padding is copied apart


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
    b = Emitter(kernel.origin, target, Handles(kernel, parameters))
    storage = Storage(b, options.is_for_checks)
    storage.share_variables(module)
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
        pointers=storage.pointers(),
        printf_calls=tuple(storage.printf_calls.values()),
        variables=tuple(storage.variables),
        tags_pointers=options.is_for_checks,
        required_group_size=_required_group_size(module, kernel, target),
        has_uniform_groups=options.has_uniform_groups,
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
    if parameter.kind in (ParameterKind.IMAGE, ParameterKind.SAMPLER):
        return (handle_of(index),)
    if parameter.kind is ParameterKind.LOCAL:
        offset = b.input(Input(PayloadKind.LOCAL_OFFSET, index), Family.DWORD, name)
        return (storage.local_argument(offset, parameter.alignment),)
    if argument.by_value:  # it is written, or indexed by a variable, so it needs an address
        alignment = max(parameter.alignment, 4)
        pointer = storage.private_pointer(parameter.size, alignment, Declaration(parameter.name))
        memory.copy_whole(b, memory.MemoryRef(pointer, Space.PRIVATE, 4), place, parameter.size)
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


@dataclass
class Frame:
    """Translates one LLVM function: the kernel, or a library function at the place of a call."""

    b: Emitter
    storage: Storage
    probes: Probes | None  # in a build for checks
    options: BuildOptions
    module: Module
    function: Definition
    values: dict[str, Datum]  # at first, the arguments
    is_inlined: bool = False  # then all that it emits belongs to the call
    spaces: Mapping[str, Spaces] = field(default_factory=dict)  # of generic pointer arguments
    argument_places: Mapping[str, memory.ArgumentPlace] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._writers = {s.result: s for s in self.function.statements() if s.result}
        self._tracer = SpaceTracer(self.function, self._writers, self.spaces)
        self._blocks: dict[str, OpenBlock] = {}
        self._incoming: dict[tuple[str, str], list[Operand]] = {}  # phi operands, by edge
        self._block = ""

    def translate(self) -> Datum:
        """Continue from the emitter's current block, and end in the block after the return."""
        b = self.b
        blocks = self.function.blocks
        self._blocks = {name: b.new_block() for name in blocks}
        self._exit = b.new_block([leaf.type for leaf in leaves_of(self.function.type)])
        b.jump(self._blocks[next(iter(blocks))])
        order = _definitions_first(blocks)
        for self._block in order:
            self._each([s for s in blocks[self._block] if s.opcode == "phi"], self._declare_phi)
        for self._block in order:
            b.enter(self._blocks[self._block])
            self._each([s for s in blocks[self._block] if s.opcode != "phi"], self._translate)
        return Datum(self.function.type, b.enter(self._exit))

    def _each(self, statements: Sequence[Statement], action: Callable[[Statement], None]) -> None:
        for statement in statements:
            if not self.is_inlined:
                self.b.parent = statement.origin
                self.b.rule = "translate"
            try:
                action(statement)
            except Error as error:
                if not self.is_inlined:
                    error.location = error.location or statement.origin.location
                raise

    def _declare_phi(self, phi: Statement) -> None:
        leaf_types = [leaf.type for leaf in leaves_of(phi.type)]
        leaves = self.b.add_parameters(self._blocks[self._block], leaf_types)
        self.values[phi.result] = Datum(phi.type, leaves)
        for source, operand in dict(zip(phi.labels, phi.operands, strict=True)).items():
            self._incoming.setdefault((source, self._block), []).append(operand)

    def _translate(self, s: Statement) -> None:
        probes = None if self.is_inlined else self.probes
        if probes:
            self._probe_declarations(probes, s)
        if s.result in self.argument_places:
            return
        if s.opcode in ("br", "switch", "ret", "unreachable"):
            self._leave_block(s)
            return
        result = self._compute_for_checks(probes, s) if probes else self._compute(s)
        if result is not None:
            self.values[s.result] = result

    def _probe_declarations(self, probes: Probes, s: Statement) -> None:
        """A variable loses its value each time that its declaration is reached again."""
        if self._block == next(iter(self.function.blocks)):
            return
        for name in declared_before(self.module.metadata, s):
            variable = self._writers.get(name)
            if variable and variable.opcode == "alloca":
                probes.declaration(self.values[name].value, variable.type.size)

    def _compute_for_checks(self, probes: Probes, s: Statement) -> Datum | None:
        context = self._writers, self.module
        for position, writes in probing.accessed_pointers(s).items():
            pointer = s.operands[position]
            if pointer.value in self.argument_places:
                continue
            for index, length in probing.inner_subscripts(pointer, *context):
                place = self._place(s, position, 1)
                probes.index(place, self.evaluate(index).value, length, writes)
        if subscript := probing.vector_subscript(s):
            probes.component_index(self.evaluate(subscript.value).value, subscript.length)
        if s.callee.startswith("llvm.memcpy") and s.operands[0].type != types.Pointer():
            struct = probing.copied_struct(s, *context)
            if struct and struct.size <= _MAX_SPLIT_COPY:
                to, source = (self._place(s, end, s.alignments[end]) for end in (0, 1))
                memory.copy_struct(self.b, to, source, struct)
                return None
        is_update = s in self._component_updates
        with self.b.marking(Mark(Purpose.COMPONENT_UPDATE) if is_update else None):
            return self._compute(s)

    @cached_property
    def _component_updates(self) -> set[Statement]:
        return probing.component_updates(self._writers, self.function.statements())

    def evaluate(self, operand: Operand) -> Datum:
        type, value = operand
        if isinstance(value, str):
            if value[0] == "%":
                return self.values[value]
            return Datum(type, (self.storage.address_of(self.module, value),))
        if isinstance(value, Statement):
            return self._operate(value)
        if isinstance(value, tuple):
            return from_elements(type, (self.evaluate(member).leaves for member in value))
        return from_bits(type, value if isinstance(value, int) else int.from_bytes(value, "little"))

    def _operate(self, s: Statement) -> Datum:
        return OPERATIONS[s.opcode](self.b, s, [self.evaluate(operand) for operand in s.operands])

    def _place(self, s: Statement, position: int, alignment: int) -> memory.MemoryRef:
        operand = s.operands[position]
        spaces = self._tracer.spaces_of(operand)
        is_volatile = "volatile" in s.keywords
        return memory.MemoryRef.within(self.evaluate(operand).value, spaces, alignment, is_volatile)

    def _compute(self, s: Statement) -> Datum | None:
        b = self.b
        if s.opcode in OPERATIONS:
            return self._operate(s)
        if s.opcode in ("atomicrmw", "cmpxchg") or "atomic" in s.keywords:
            return self._atomic(s)
        match s.opcode:
            case "load":
                known = self.argument_places.get(str(s.operands[0].value))
                return memory.load(b, known or self._place(s, 0, s.alignments[0]), s.type)
            case "store":
                memory.store(b, self._place(s, 1, s.alignments[0]), self.evaluate(s.operands[0]))
            case "alloca":
                return self._allocate(s)
            case "call" if s.callee:
                return translate_call(self._call(s))
            case "call":
                raise UnsupportedError("calls through pointers and inline assembly are unsupported")
            case "fdiv" | "frem":
                return translate_division(self._call(s))
            case "fence":
                flags = constant(LOCAL_MEM_FENCE | GLOBAL_MEM_FENCE, Type.INT32)
                fence(b, self.probes, flags, ordering_of_statement(s))
            case _:
                raise UnsupportedError(f"the LLVM instruction {s.opcode} is not supported")
        return None

    def _atomic(self, s: Statement) -> Datum:
        ordering = ordering_of_statement(s)
        if s.opcode in ("load", "store"):
            ordering = ordering.as_load if s.opcode == "load" else ordering.as_store
        position = int(s.opcode == "store")
        place = self._place(s, position, 4)
        data = [self.evaluate(each) for n, each in enumerate(s.operands) if n != position]
        access = partial(translate_atomic, self.b, self.storage, s, place, data)
        return in_order(self.b, self.probes, place.spaces, ordering, access)

    def _allocate(self, s: Statement) -> Datum:
        count = s.operands[0].value if s.operands else 1
        if not isinstance(count, int):
            raise UnsupportedError("an array of variable length is not supported")
        alignment = max(s.alignments[0], s.type.alignment)
        size = count * s.type.size
        variable = self._variables.get(s.result, "")
        declared = declaration_of(self.module.metadata, variable, size)
        return Datum(types.Pointer(), (self.storage.private_pointer(size, alignment, declared),))

    @cached_property
    def _variables(self) -> dict[str, str]:
        return {} if self.is_inlined else private_variables(self.module, self.function.name)

    def _call(self, s: Statement) -> Call:
        def argument(position: int, operand: Operand) -> CallArgument:
            return CallArgument(
                operand.type,
                lambda: self.evaluate(operand),
                lambda: self._place(s, position, s.alignments[position]),
                lambda: self._text(operand),
            )

        arguments = [argument(*each) for each in enumerate(s.operands)]
        type = s.type if s.callee else s.operands[0].type
        return Call(
            self.b,
            self.storage,
            self.probes,
            self.options,
            self.module,
            s,
            type,
            arguments,
            self._inline,
        )

    def _text(self, pointer: Operand) -> bytes | None:
        name = pointer.value
        if not isinstance(name, str) or name[0] != "@":
            return None
        initializer = self.module.variable(name).initializer
        content = initializer.value if initializer else None
        if content == 0:  # how LLVM writes an empty string
            return b""
        return content.partition(b"\0")[0] if isinstance(content, bytes) else None

    def _inline(self, module: Module, name: str, arguments: Sequence[CallArgument]) -> Datum:
        function = module.definition(name)
        pairs = list(zip(function.arguments, arguments, strict=True))
        values = {own.name: Datum(own.type, given.datum().leaves) for own, given in pairs}
        pointers = ((own, given) for own, given in pairs if isinstance(own.type, types.Pointer))
        spaces = {own.name: given.place().spaces for own, given in pointers}
        callee = Frame(
            self.b, self.storage, self.probes, self.options, module, function, values, True, spaces
        )
        return callee.translate()

    def _edge(self, name: str) -> Edge:
        operands = self._incoming.get((self._block, name), ())
        return self._blocks[name], [x for each in operands for x in self.evaluate(each).leaves]

    def _leave_block(self, s: Statement) -> None:
        b = self.b
        if s.opcode == "switch":
            self._switch(s)
        elif s.opcode == "br" and s.operands:
            b.branch(self.evaluate(s.operands[0]).value, *map(self._edge, s.labels))
        elif s.opcode == "br":
            b.jump(*self._edge(s.labels[0]))
        else:
            result = s.operands[0] if s.operands else Operand(self.function.type, 0)
            b.jump(self._exit, self.evaluate(result).leaves)

    def _switch(self, s: Statement) -> None:
        """One test for each block that a case leads to."""
        b = self.b
        default = s.labels[0]
        selector, *numbers = (self.evaluate(operand) for operand in s.operands)
        cases: dict[str, list[Datum]] = {}
        for name, number in zip(s.labels[1:], numbers, strict=True):
            cases.setdefault(name, []).append(number)
        if cases and self.function.blocks[default][0].opcode == "unreachable":
            default, _ = cases.popitem()
        n = Integers(b, selector.element.bits)
        for name, numbers in cases.items():
            matches: Value = FALSE
            for number in numbers:
                equal = n.compare(Opcode.EQ, selector.leaves, number.leaves)
                matches = b.op(Opcode.OR, Type.BOOL, equal, matches)
            otherwise = b.new_block()
            b.branch(matches, self._edge(name), (otherwise, ()))
            b.enter(otherwise)
        b.jump(*self._edge(default))


def _definitions_first(blocks: Mapping[str, list[Statement]]) -> list[str]:
    """The blocks that can be reached, each after a predecessor and so after its dominators."""
    order = dict.fromkeys([next(iter(blocks))])
    pending = list(order)
    while pending:
        fresh = [name for name in blocks[pending.pop()][-1].labels if name not in order]
        order.update(dict.fromkeys(fresh))
        pending += dict.fromkeys(fresh)
    return list(order)
