"""Drops the records that LLVM left wrong when it removed a branch or a loop.

It deletes the records of the removed code, or moves them to where every lane passes, and does not
end the earlier ones. So where several assignments can reach a place in the source, a record is
believed only if its value takes account of the last of them.
"""

from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Definition, Statement
from backend.variables.assignments import Assignments, Place, key_of, place_of
from backend.variables.bindings import Binding, Visible
from backend.variables.records import Record

_CHOOSING_INTRINSICS = ("llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin", "llvm.abs")


class RecordFilter:
    def __init__(self, module: Module, kernel: Definition, unoptimised: Module) -> None:
        self._metadata = module.metadata
        self._assignments = Assignments(unoptimised)
        self._statements: dict[object, Statement] = {s.result: s for s in kernel.statements()}

    def believed(self, visible: Visible, binding: Binding) -> Binding:
        here = place_of(self._metadata, visible.location)
        key = key_of(self._metadata, visible.instance.variable)
        reaching = self._assignments.before(key, here)
        if binding is None:
            return () if reaching else None  # it is set, but no record is left
        # Inside a loop that assigns it, each unrolled round has its own record.
        if len(reaching) < 2 or reaching[-1] in self._assignments.after(key, here):
            return binding
        return tuple(
            record if self._is_current(record, visible, reaching) else record._replace(operands=())
            for record in binding
        )

    def _is_current(self, record: Record, visible: Visible, reaching: list[Place]) -> bool:
        if record.is_address:
            return True
        for operand in record.operands:
            if statement := self._statements.get(operand.value):
                place = self._place_in(visible.instance.call, statement.debug_location)
                if _chooses(statement) or place >= reaching[-1] or place.line > reaching[-2].line:
                    return True
        return False

    def _place_in(self, call: str, location: str) -> Place:
        """Where a statement is in the function that was inlined at `call`."""
        while location and (outer := self._metadata.fields(location).get("inlinedAt", "")) != call:
            location = outer
        return place_of(self._metadata, location)


def _chooses(statement: Statement) -> bool:
    is_intrinsic = statement.callee.startswith(_CHOOSING_INTRINSICS)
    return is_intrinsic or statement.opcode in ("phi", "select")
