"""A module's text, split into its parts. Each is parsed when it is first asked for."""

import re
from collections.abc import Callable
from dataclasses import replace

from backend.base.errors import Error, UnsupportedError
from backend.base.limits import MAX_CONSTANT_BYTES
from backend.base.provenance import Line, Origin
from backend.frontend.llvm.metadata import Metadata, lend_locations
from backend.frontend.llvm.syntax import Argument, Definition, Statement, Variable
from backend.frontend.llvm.tokens import Tokens, parse_statement, plain_name
from backend.frontend.llvm.types import Opaque, Type

NAME = r'(?:"[^"]*"|[-$\w.]+)'
GLOBAL_NAME = re.compile(f"@{NAME}")
_ASSIGNMENT = re.compile(rf"([%@!]{NAME}) = ")
_LABEL = re.compile(rf"({NAME}):")
_ATTACHMENT = re.compile(r",? !([a-zA-Z_][\w.]*) (!\d+)")
_TABLE = re.compile(rf"@{NAME} = [\w() ]* constant (\[[^\]{{]*\]+) \[")
_WRITABLE = re.compile(rf"@{NAME} = [\w ]*addrspace\(1\) (externally_initialized )?global ")
_ATTRIBUTE_GROUP = re.compile(r" #\d+")

_MENTION = re.compile(f"[%@]{NAME}")
_KEPT_ATTACHMENTS = (
    "kernel_arg_type",
    "kernel_arg_base_type",
    "kernel_arg_type_qual",
    "kernel_arg_name",
    "reqd_work_group_size",
    "intel_reqd_sub_group_size",
)


def without_metadata(line: str) -> str:
    return _ATTRIBUTE_GROUP.sub("", _ATTACHMENT.sub("", line))


class Module:
    def __init__(self, text: str, rename_file: Callable[[str], str] = str) -> None:
        self.lines: dict[str, str] = {}  # of each named type, variable and declared function
        self.bodies: dict[str, list[str]] = {}  # of each defined function, from its header on
        self._debug_records: dict[tuple[str, int], list[str]] = {}  # by header and next line
        self._types: dict[str, Type] = {}
        self._definitions: dict[str, Definition] = {}
        self._variables: dict[str, Variable] = {}
        nodes: dict[str, str] = {}
        body: list[str] | None = None
        for line in text.split("\n"):
            if body is not None:
                if line == "}":
                    body = None
                elif line.startswith("    #dbg_"):
                    self._debug_records.setdefault((body[0], len(body)), []).append(line)
                elif line:
                    body.append(line)
            elif line.startswith(("define ", "declare ")) and (name := GLOBAL_NAME.search(line)):
                if line.startswith("define "):
                    body = self.bodies[plain_name(name[0])] = [line]
                else:
                    self.lines[name[0]] = line
            elif assignment := _ASSIGNMENT.match(line):
                if line[0] == "!":
                    nodes[assignment[1]] = line[assignment.end() :]
                else:
                    self.lines[assignment[1]] = line
        self.metadata = Metadata(nodes, rename_file)

    @property
    def kernel_names(self) -> list[str]:
        return [name for name, body in self.bodies.items() if " spir_kernel " in body[0]]

    @property
    def writable_variables(self) -> list[str]:
        """Those in global memory, which all kernels share."""
        return [name for name, line in self.lines.items() if _WRITABLE.match(line)]

    def debug_records(self, function: str) -> list[str]:
        header = self.bodies[function][0]
        groups = (lines for (owner, _), lines in self._debug_records.items() if owner == header)
        return [line for lines in groups for line in lines]

    def tokens(self, text: str) -> Tokens:
        return Tokens(text, self._named_type)

    def _named_type(self, name: str) -> Type:
        if name not in self._types:
            content = self.lines[name].partition(" = type ")[2]
            is_opaque = content == "opaque"
            self._types[name] = Opaque(name=name) if is_opaque else self.tokens(content).type()
        return self._types[name]

    def variable(self, name: str) -> Variable:
        if name not in self._variables:
            if not self.lines.get(name, "").startswith("@"):
                raise UnsupportedError(f"the address of the function {plain_name(name)} is taken")
            self._variables[name] = self._parse_variable(name)
        return self._variables[name]

    def _parse_variable(self, name: str) -> Variable:
        if table := _TABLE.match(self.lines[name]):  # too many values would take long to read
            size = self.tokens(table[1]).type().size
            if size > MAX_CONSTANT_BYTES:
                needed = f"{size:,} bytes of constant data"
                raise Error(f"the kernel needs {needed}, and the limit is {MAX_CONSTANT_BYTES:,}")
        tokens = self.tokens(self.lines[name])
        space = 0
        while tokens.next not in ("global", "constant"):
            space = tokens.address_space() or space
            if tokens.next not in ("global", "constant"):
                tokens.take()
        is_constant = tokens.take() == "constant"
        type = tokens.type()
        initializer = None if tokens.next in ("", ",") else tokens.value(type)
        alignment = max(tokens.alignment(), type.alignment)
        return Variable(plain_name(name), type, space, alignment, is_constant, initializer)

    def definition(self, name: str) -> Definition:
        if name not in self._definitions:
            self._definitions[name] = self._parse_definition(name)
        return self._definitions[name]

    def _parse_definition(self, name: str) -> Definition:
        header, *lines = self.bodies[name]
        tokens = self.tokens(header)
        tokens.keywords()
        type = tokens.type()
        tokens.take()
        tokens.take()

        def argument() -> Argument:
            return replace(tokens.attributes(tokens.type()), name=tokens.take())

        arguments = tokens.list_until(")", argument)
        # An entry block with no label takes the number after those of the unnamed arguments.
        label = f"%{sum(argument.name[1:].isdigit() for argument in arguments)}"
        blocks: dict[str, list[Statement]] = {}
        remaining = enumerate(lines, start=1)
        for number, line in remaining:
            if found := _LABEL.match(line):
                label = f"%{found[1]}"
                continue
            if line.endswith("["):  # a switch has a line for each case
                parts = [line]
                while not parts[-1].startswith("  ]"):
                    parts.append(next(remaining)[1])
                line = "\n".join(parts)
            statement = self._parse_line(line)
            statement.debug_records = self._debug_records.get((header, number), ())
            blocks.setdefault(label, []).append(statement)
        attachments = dict(_ATTACHMENT.findall(header))
        location = self.metadata.location(attachments.get("dbg", ""))
        if location:
            lend_locations(blocks, self.metadata, location)
        return Definition(
            name, header, type, arguments, blocks, attachments, Origin("llvm", (), location)
        )

    def _parse_line(self, line: str) -> Statement:
        node = dict(_ATTACHMENT.findall(line)).get("dbg", "")
        location = self.metadata.location(node)
        text = without_metadata(line)
        assignment = _ASSIGNMENT.match(text, 2)
        try:
            statement = parse_statement(self.tokens(text[assignment.end() if assignment else 0 :]))
        except UnsupportedError as error:
            raise UnsupportedError(error.message, location, text) from None
        statement.result = assignment[1] if assignment else ""
        statement.text = text
        statement.origin = Origin("llvm", location=location)
        statement.debug_location = node
        return statement


def list_kernel(module: Module, kernel: Definition) -> list[Line]:
    """One kernel as a module of its own, without debug metadata. It opens again as a `.ll` file."""
    kept = {k: node for k, node in kernel.attachments.items() if k in _KEPT_ATTACHMENTS}
    header = without_metadata(kernel.header).removesuffix("{")
    header += "".join(f"!{kind} {node} " for kind, node in kept.items()) + "{"
    body = [Line(header, kernel.origin)]
    for label, statements in kernel.blocks.items():
        body.append(Line(f"{label[1:]}:"))
        body += [Line(text, s.origin) for s in statements for text in s.text.split("\n")]
    body.append(Line("}"))

    mentioned = _mentioned(module, [line.text for line in body])
    types = [Line(text) for text in mentioned if text.startswith("%")]
    rest = [Line(text) for text in mentioned if not text.startswith("%")]
    nodes = [
        Line(f"{node} = {module.metadata.text(node)}") for node in dict.fromkeys(kept.values())
    ]
    return [*types, *body, Line(""), *rest, *nodes]


def _mentioned(module: Module, texts: list[str]) -> list[str]:
    """The lines that define what these texts name, and what those name in turn."""
    found: dict[str, str] = {}
    while texts:
        for name in _MENTION.findall(texts.pop()):
            if name in module.lines and name not in found:
                line = module.lines[name]
                found[name] = line if ' c"' in line else without_metadata(line)
                found[name] = re.sub(r", !dbg !\d+$", "", found[name])
                texts.append(line)
    return [found[name] for name in module.lines if name in found]
