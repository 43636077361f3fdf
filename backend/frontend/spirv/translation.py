"""From a SPIR-V file to its listing, and to LLVM IR like that which clang makes of OpenCL C."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from backend.base.errors import Error, Location, UnsupportedError
from backend.base.wording import one_of
from backend.frontend.clang import KERNEL_BODY_PREFIX, TARGET_LINES
from backend.frontend.options import BuildOptions
from backend.frontend.spirv.arithmetic import ARITHMETIC
from backend.frontend.spirv.atomics import ATOMICS
from backend.frontend.spirv.binary import decode
from backend.frontend.spirv.composites import COMPOSITES
from backend.frontend.spirv.constants import VARIABLES
from backend.frontend.spirv.extended import EXTENDED
from backend.frontend.spirv.functions import CALLS, Body, declare_function
from backend.frontend.spirv.groups import GROUPS
from backend.frontend.spirv.images import IMAGES
from backend.frontend.spirv.kernels import define_kernel
from backend.frontend.spirv.listing import Names, format_module
from backend.frontend.spirv.memory import MEMORY, define_variable
from backend.frontend.spirv.module import EntryPoint, SpirvFunction, SpirvModule, invalid
from backend.frontend.spirv.values import global_name
from backend.frontend.spirv.writer import ModuleWriter
from backend.ir.function import FusingObstacle

TRANSLATORS = ARITHMETIC | COMPOSITES | MEMORY | CALLS | EXTENDED | ATOMICS | GROUPS | IMAGES

_LINKAGES = {"Export": "", "LinkOnceODR": "linkonce_odr"}
_WITHOUT_CONTRACTION = ("ContractionOff", "FPFastMathDefault")


class TranslatedSpirv(NamedTuple):
    llvm: str
    kernels: list[str]  # also the refused ones
    refusals: dict[str, Error]  # of kernels and exported functions, which the LLVM IR then lacks
    why_unfusable: FusingObstacle


class SpirvFile:
    """Locations are lines of `listing`, which goes as far as the file can be read."""

    def __init__(self, data: bytes, path: str) -> None:
        self._path = path
        self._decoded = decode(data, path)
        self._names = Names(self._decoded.instructions)
        self.listing = format_module(self._decoded, self._names)

    def translate(self, options: BuildOptions) -> TranslatedSpirv:
        """Raises for an invalid module. What is not supported only stops its users."""
        try:
            if self._decoded.error:
                raise self._decoded.error
            module = SpirvModule(self._decoded.instructions, self._names, self._path)
            return _ModuleTranslation(module, options).run()
        except Error as error:
            error.location = error.location or Location(self._path)
            raise


class _ModuleTranslation:
    def __init__(self, module: SpirvModule, options: BuildOptions) -> None:
        self._module = module
        self._shared = ModuleWriter(module, options, TRANSLATORS)
        self._texts: dict[str, str] = {}  # of the functions and the variables, by symbol
        self._refusals: dict[SpirvFunction, Error] = {}
        self._callees = {each: self._callees_of(each) for each in module.functions.values()}
        self._name_symbols()

    def _callees_of(self, function: SpirvFunction) -> list[SpirvFunction]:
        callees = []
        for i in function.instructions():
            if i.opcode == "OpFunctionCall":
                with self._module.at(i):
                    callees.append(self._module.function(i.ids[0]))
        return callees

    def _name_symbols(self) -> None:
        """A function that has a kernel's name gets the one by which clang calls a kernel."""
        module = self._module
        kernels = {entry.name for entry in module.entry_points}
        taken = set(kernels)
        variables = [i for i in module.top_level if i.opcode in VARIABLES]
        for i in (*variables, *(function.header for function in module.functions.values())):
            name, linkage = module.linkage(i.result)
            is_function = i.result in module.functions
            is_declaration = is_function and not module.functions[i.result].blocks
            with module.at(i):
                if is_declaration and not name:
                    raise invalid(f"{module.name(i.result)} has no body, and is not imported")
                if not name.isprintable() or (name.startswith("llvm.") and not is_declaration):
                    raise invalid(f"a symbol cannot be named {name!r}")
                if name in kernels and is_function:
                    name = KERNEL_BODY_PREFIX + name
                if name in taken and not is_declaration and linkage != "Import":
                    if name.startswith(KERNEL_BODY_PREFIX):  # clang exports both
                        name = ""
                    else:
                        raise invalid(f"{name} is defined twice")
            if name and not is_declaration:
                taken.add(name)
            own = f"{module.names[i.result]}.{i.result}"
            self._shared.symbols[i.result] = global_name(name or own)

    def _reached_from(self, roots: Iterable[SpirvFunction]) -> dict[SpirvFunction, None]:
        reached = dict.fromkeys(roots)
        pending = [*reached]
        while pending:
            fresh = [callee for callee in self._callees[pending.pop()] if callee not in reached]
            reached |= dict.fromkeys(fresh)
            pending += dict.fromkeys(fresh)
        return reached

    def run(self) -> TranslatedSpirv:
        module = self._module
        entries = module.entry_points
        exported = [
            function
            for id, function in module.functions.items()
            if function.blocks and module.linkage(id)[1] == "Export"
        ]
        roots = [entry.function for entry in entries]
        strict = self._reached_from(e.function for e in entries if _forbids_contraction(e))
        from_kernels = self._reached_from(roots)
        contracting = from_kernels.keys() - strict
        for_others = [f for id, f in module.functions.items() if module.linkage(id)[1] in _LINKAGES]
        for function in self._reached_from((*roots, *for_others)):
            self._translate(function, function in contracting)
        self._spread_refusals()
        refusals = {
            module.linkage(function.header.result)[0]: self._refusals[function]
            for function in exported
            if function in self._refusals
        }
        for entry in entries:
            if error := self._define_kernel(entry):
                refusals[entry.name] = error
        self._define_variables()
        obstacle = self._why_unfusable(any(each not in from_kernels for each in exported))
        return TranslatedSpirv(self._text(), [each.name for each in entries], refusals, obstacle)

    def _why_unfusable(self, is_library: bool) -> FusingObstacle:
        """Of the causes, all that this module has."""
        module = self._module
        modes = {mode.keywords[0] for entry in module.entry_points for mode in entry.modes}
        causes = [f"the execution mode {name}" for name in _WITHOUT_CONTRACTION if name in modes]
        causes += ["a function that no kernel of its module calls"] * is_library
        remedy = "build with -cl-mad-enable"
        if "NoContraction" in module.decorations_used:
            causes.append("the decoration NoContraction")
            remedy = f"remove NoContraction, or else {remedy}"
        if not causes:
            return FusingObstacle()
        return FusingObstacle(f"the product's rounding is kept for {one_of(causes)}", remedy)

    def _translate(self, function: SpirvFunction, may_contract: bool) -> None:
        shared = self._shared
        symbol = shared.symbols[function.header.result]
        name, linkage = self._module.linkage(function.header.result)
        try:
            with self._module.at(function.header):
                if function.blocks:
                    visibility = _LINKAGES.get(linkage, "internal") if name else "internal"
                    self._texts[symbol] = Body(shared, function, may_contract).translate(visibility)
                else:
                    shared.declarations.setdefault(symbol, declare_function(shared, function))
        except UnsupportedError as error:
            self._refusals[function] = error

    def _spread_refusals(self) -> None:
        callers: dict[SpirvFunction, list[SpirvFunction]] = {}
        for caller, callees in self._callees.items():
            for callee in callees:
                callers.setdefault(callee, []).append(caller)
        pending = [*self._refusals]
        while pending:
            refused = pending.pop()
            self._texts.pop(self._shared.symbols[refused.header.result], None)
            for caller in callers.get(refused, ()):
                if caller not in self._refusals:
                    self._refusals[caller] = self._refusals[refused]
                    pending.append(caller)

    def _define_kernel(self, entry: EntryPoint) -> Error | None:
        if entry.function in self._refusals:
            return self._refusals[entry.function]
        try:
            with self._module.at(entry.function.header):
                self._texts[global_name(entry.name)] = define_kernel(self._shared, entry)
        except UnsupportedError as error:
            return error
        return None

    def _define_variables(self) -> None:
        """Those in use, and those that another module may use."""
        constants = self._shared.constants
        for i in self._module.top_level:
            if i.opcode in VARIABLES and self._module.linkage(i.result)[1] in _LINKAGES:
                with suppress(UnsupportedError):  # then it is missing for those that import it
                    constants.get(i.result)
        for i in constants.variables:  # an initializer may add more
            with self._module.at(i):
                text = define_variable(self._shared, i)
            is_imported = self._module.linkage(i.result)[1] == "Import"
            texts = self._shared.declarations if is_imported else self._texts
            texts[constants.symbol(i.result)] = text

    def _text(self) -> str:
        shared = self._shared
        declarations = (
            text for name, text in shared.declarations.items() if name not in self._texts
        )
        parts = (*shared.types.definitions, *self._texts.values(), *declarations)
        return TARGET_LINES + "\n".join([*parts, *shared.metadata.finish(), ""])


def _forbids_contraction(entry: EntryPoint) -> bool:
    return any(mode.keywords[0] in _WITHOUT_CONTRACTION for mode in entry.modes)
