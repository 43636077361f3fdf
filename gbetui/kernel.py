"""The public `Kernel`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from functools import partial
from numbers import Integral

from backend.abi.launch import make_launch
from backend.abi.signature import Parameter
from backend.base.errors import Error, UnsupportedError
from backend.base.findings import Finding
from backend.isa.executable import Executable
from backend.sim.control import RunControl
from gbetui.background import in_background
from gbetui.document.dumps import stage_text
from gbetui.document.model import Document, Unit
from gbetui.launch.execution import code_to_run, execute
from gbetui.launch.registers import register_file
from gbetui.result import Result

Size = int | Sequence[int]


class Kernel:
    """One kernel of a `Program`."""

    def __init__(self, document: Document, unit: Unit) -> None:
        self._document = document
        self._unit = unit
        self._code_by_stage: dict[str, Executable] = {}

    @property
    def name(self) -> str:
        return self._unit.name

    @property
    def simd(self) -> int:
        """How many work-items one hardware thread runs."""
        return self._unit.build.simd

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Each has `name`, `kind`, `type_name`, `dtype`, `components` and `size`."""
        return self._unit.build.parameters

    @property
    def code(self) -> bytes:
        """Gen9 machine code, without padding."""
        return self._unit.code

    @property
    def findings(self) -> list[Finding]:
        """The rules that the code breaks. Each has `rule`, `message` and `line`."""
        return [*self._unit.findings]

    def listing(self, stage: str = "asm") -> str:
        """The text of source, llvm, gbe, select, regs, asm or binary."""
        return stage_text(self._document, self._unit, stage)

    def run(
        self,
        global_size: Size | None = None,
        local_size: Size | None = None,
        *args: object,
        global_offset: Size | None = None,
        on: str = "sim",
        check: bool = False,
        stage: str = "binary",
        step_limit: int | None = None,
        registers: Mapping[str, object] | None = None,
    ) -> Result:
        """Simulate the kernel, updating the numpy arrays among `args` in place.

        Bare code takes no sizes and no arguments: it runs as one thread, on `registers`.
        """
        refuse_unsupported(on, check)
        if step_limit is not None and not (isinstance(step_limit, Integral) and step_limit > 0):
            raise Error(f"step_limit must be a whole number from 1 up, not {step_limit!r}")
        if stage not in self._code_by_stage:
            self._code_by_stage[stage] = code_to_run(self._unit, stage)
        code = self._code_by_stage[stage]
        launch = file = None
        if code.interface is None:
            if args or global_offset is not None:
                raise Error(f"{self.name} is bare code, which takes registers= and no arguments")
            file = register_file(registers or {})
        elif registers is not None or global_size is None:
            raise Error(f"{self.name} is a kernel: it takes a global size, and no registers=")
        else:
            launch = make_launch(code.interface, global_size, local_size, args, global_offset)

        control = RunControl()
        running = in_background(
            partial(execute, self._unit, code, launch, file, step_limit, control)
        )
        try:
            return running.result()
        except KeyboardInterrupt:
            control.stop()
            wait([running])  # so that nothing writes to the caller's arrays afterwards
            raise

    def __repr__(self) -> str:
        return f"<gbetui.Kernel {self.name}{self._unit.signature} SIMD{self.simd}>"


def refuse_unsupported(on: str, check: bool) -> None:
    if on != "sim":
        raise UnsupportedError(f"running on {on!r} is not supported; 'sim' is the simulator")
    if check:
        raise UnsupportedError(
            "checks for data races and uninitialized values are not supported; "
            "bounds are checked in every run"
        )
