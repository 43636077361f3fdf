"""A request, joined with its launch file and checked against its kernel, before anything runs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from backend.abi.interface import KernelInterface
from backend.abi.launch import BufferFlag, Launch, Local, make_launch
from backend.base.errors import Error
from gbetui.document.model import Unit
from gbetui.run.file import saved_launch
from gbetui.run.inference import Inference, guess_registers
from gbetui.run.mistakes import LaunchError
from gbetui.run.registers import register_file
from gbetui.run.request import Key, Request
from gbetui.run.spool import spooled
from gbetui.run.values import Value, argument_value

MAX_BYTES_IN_MEMORY = 64 << 20  # of the buffers that are kept as they were before a run


class Plan:
    """Raises Error for the first mistake, with its line if it is in the launch file."""

    def __init__(self, unit: Unit, request: Request) -> None:
        self.unit = unit
        self.interface = unit.runnable.interface
        saved = saved_launch(unit, request.file)
        self.file = saved.path
        self.request = request.over(saved.request)
        self._saved = saved
        try:
            if self.interface is None:
                self._plan_bare_code()
            else:
                self._plan_kernel(self.interface)
        except LaunchError as problem:
            raise saved.placed(problem, request) from None

    def _plan_bare_code(self) -> None:
        name = self.unit.name
        for key in self.request.parts():
            if key[0] not in ("registers", "step_limit"):
                message = f"{name} is bare code: it runs as one thread, and takes only --reg"
                raise LaunchError(key, message)
        instructions = self.unit.instructions
        self.first_guess = Request() if self.request.registers else guess_registers(instructions)
        self.registers: bytes | None = register_file(self.request.over(self.first_guess).registers)

    def _plan_kernel(self, interface: KernelInterface) -> None:
        self.registers = None
        self.parameters = {parameter.name: parameter for parameter in interface.parameters}
        for name in self.request.registers:
            message = f"{interface.name} is a kernel: it takes --arg, and --reg is for bare code"
            raise LaunchError(("registers", name), message)
        self.given = self.values(self.request)
        self.inference = Inference(interface, self.unit.runnable.code, self.request, self.given)
        self.first_guess = self.inference.guess(self.inference.groups()[0], {})
        for key, request in self._growing_requests():
            self._check(interface, key, request)

    def values(self, request: Request) -> dict[str, Value]:
        for name in request.arguments:
            if name not in self.parameters:
                known = f"its parameters are: {', '.join(self.parameters) or 'none'}"
                message = f"{self.unit.name} has no parameter {name!r}; {known}"
                raise LaunchError(("arguments", name), message)
        return {
            name: argument_value(self.parameters[name], text)
            for name, text in request.arguments.items()
        }

    def launch(self, inferred: Request) -> Launch:
        """Its buffers are the plan's own, so a run must work on copies."""
        return self._launch(inferred, self.given | self.values(inferred))

    def start(self, inferred: Request) -> Launch:
        """The same, to be kept beside a run's copies: large buffers move to disk for good."""
        values = self.given | self.values(inferred)
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        if sum(array.nbytes for array in arrays.values()) > MAX_BYTES_IN_MEMORY:
            values |= {name: spooled(array) for name, array in arrays.items()}
            self.given |= {name: values[name] for name in self.given}
        return self._launch(inferred, values)

    def _launch(self, inferred: Request, values: dict[str, Value]) -> Launch:
        assert self.interface
        whole = self.request.over(inferred)
        arguments = [values[name] for name in self.parameters]
        launch = make_launch(
            self.interface, whole.global_size, whole.local_size, arguments, whole.offset
        )
        return replace(launch, buffer_flags=self._buffer_flags())

    def _buffer_flags(self) -> dict[int, BufferFlag]:
        """Those of the launch file. An argument that is given anew leaves them behind."""
        names = [*self.parameters]
        return {
            index: flags
            for index, flags in self._saved.buffer_flags.items()
            if self.request.arguments[names[index]] == self._saved.request.arguments[names[index]]
        }

    def _growing_requests(self) -> Iterator[tuple[Key, Request]]:
        """Each adds one part to the last, so that the first to fail shows the part at fault."""
        given = self.request
        whole = self.request.over(self.first_guess)
        request = Request(whole.global_size)
        yield ("global",) if given.global_size else ("local",), request
        request = replace(request, local_size=whole.local_size)
        yield ("local",) if given.local_size else ("global",), request
        request = replace(request, offset=whole.offset)
        yield ("offset",), request
        for name, value in self.given.items():
            if isinstance(value, Local):
                request = request.over(Request(arguments={name: given.arguments[name]}))
                yield ("arguments", name), request

    def _check(self, interface: KernelInterface, key: Key, request: Request) -> None:
        """Only the range and the local memory are left to judge, so the other values stay out."""
        values = self.values(request)
        parameters = tuple(self.parameters[name] for name in values)
        required = interface.required_group_size if request.local_size else None
        reduced = replace(interface, parameters=parameters, required_group_size=required)
        sizes = request.global_size, request.local_size
        try:
            make_launch(reduced, *sizes, [*values.values()], request.offset)
        except Error as error:
            raise LaunchError(key, error.message) from None
