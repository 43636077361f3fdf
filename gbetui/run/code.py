"""The code that a run executes."""

from dataclasses import dataclass, replace
from functools import cached_property

from backend.base.errors import Error
from backend.encode.decoder import through_bytes
from backend.isa.executable import Executable
from gbetui.document.model import Document, Unit


@dataclass
class KernelCode:
    unit: Unit
    document: Document | None = None  # its source is compiled again for checks, or by a driver
    stage: str = "binary"
    for_checks: Unit | None = None  # the build for checks, once a run has needed it

    @cached_property
    def executable(self) -> Executable:
        """The code that the bytes decode to, or the selected code with room for every register.

        If it was compiled here, it comes with bounds checks.
        """
        unit = self.unit
        if self.stage == "binary" and unit.stored_code:
            return unit.runnable
        if self.stage == "binary":
            return self._with_bounds_checks(through_bytes(unit.runnable), unit.runnable)
        if self.stage != "select":
            raise Error(f"the stages that can run are 'binary' and 'select', not {self.stage!r}")
        if unit.build.selected is None:
            raise unit.build.error or Error("only code that is compiled here has a select stage")
        from backend.ra.operands import spread

        code = spread(unit.build.selected)
        return self._with_bounds_checks(code, code)

    def _with_bounds_checks(self, code: Executable, placed: Executable) -> Executable:
        build = self.unit.build
        if build.selection is None:  # assembly runs without importing the compiler
            return code
        from backend.bounds.planner import Planner, can_plan_checks

        if not can_plan_checks(build):
            return code
        return replace(code, plan_checks=Planner(build, placed).plan)
