"""LLVM's debug information for a module. Its lines are those of the listing."""

from backend.frontend.clang import MAIN_FILE
from backend.frontend.llvm import types
from backend.frontend.spirv.data_types import DataType, TypeKind
from backend.frontend.spirv.module import SpirvModule
from backend.frontend.spirv.values import quoted

_INTEGER_NAMES = {8: "char", 16: "short", 32: "int", 64: "long"}


def c_name(type: DataType, is_signed: bool = True) -> str:
    """OpenCL C's name for a number or a vector; empty for any other type."""
    scalar = type.scalar
    width = type.width if type.width > 1 else ""
    if scalar.kind is TypeKind.INTEGER and type.bits in _INTEGER_NAMES:
        return f"{'' if is_signed else 'u'}{_INTEGER_NAMES[type.bits]}{width}"
    return f"{scalar}{width}" if scalar.kind is TypeKind.FLOAT else ""


class MetadataWriter:
    def __init__(self, module: SpirvModule) -> None:
        self._module = module
        self._lines: list[str] = []
        self._shared: dict[str, str] = {}
        self._types: dict[tuple[DataType, int, bool], str] = {}
        self._globals: list[str] = []
        self.file = self.node(f'!DIFile(filename: "{MAIN_FILE}", directory: "")')
        self._unit = self.node("")  # it lists the variables, so it is written last

    def node(self, text: str) -> str:
        """`!self` in the text stands for the node itself."""
        if text in self._shared:
            return self._shared[text]
        name = f"!{len(self._lines)}"
        self._lines.append(f"{name} = {text.replace('!{!self', '!{' + name, 1)}")
        if text.startswith("!"):
            self._shared[text] = name
        return name

    def row(self, *items: str) -> str:
        return self.node(f"!{{{', '.join(items)}}}")

    def strings(self, texts: list[str]) -> str:
        return self.row(*(f"!{quoted(text)}" for text in texts))

    def subprogram(self, name: str, line: int, parameters: list[str]) -> str:
        type = self.node(f"!DISubroutineType(types: {self.row('null', *parameters)})")
        fields = f"{self._declared(name, line)}, type: {type}, unit: {self._unit}"
        return self.node(f"distinct !DISubprogram({fields}, spFlags: DISPFlagDefinition)")

    def location(self, line: int, scope: str) -> str:
        return self.node(f"!DILocation(line: {line}, scope: {scope})")

    def local_variable(self, id: int, type: str, scope: str, position: int = 0) -> str:
        """`position` counts a function's parameters from 1."""
        fields = self._declared(self._variable_name(id), self._module[id].line)
        argument = f", arg: {position}" if position else ""
        return self.node(f"!DILocalVariable({fields}, type: {type}, scope: {scope}{argument})")

    def global_variable(self, id: int, type: DataType) -> str:
        fields = self._declared(self._variable_name(id), self._module[id].line)
        fields += f", type: {self.type(type)}, scope: {self._unit}, isDefinition: true"
        variable = self.node(f"distinct !DIGlobalVariable({fields})")
        node = self.node(f"!DIGlobalVariableExpression(var: {variable}, expr: !DIExpression())")
        self._globals.append(node)
        return node

    def _variable_name(self, id: int) -> str:
        name = self._module.names[id]
        return f"%{name}" if name.isdigit() else name

    def _declared(self, name: str, line: int) -> str:
        return f"name: {quoted(name)}, file: {self.file}, line: {line}"

    def type(self, type: DataType, is_signed: bool = True) -> str:
        """Kernels' integers have no sign. They count as signed, unless more is known."""
        key = type, type.id, is_signed
        if key not in self._types:
            self._types[key] = self.node(self._describe(type, is_signed))
        return self._types[key]

    def pointer_to(self, pointee: str) -> str:
        return self.node(f"!DIDerivedType(tag: DW_TAG_pointer_type, baseType: {pointee}, size: 64)")

    def _describe(self, type: DataType, is_signed: bool) -> str:
        size = f"size: {8 * type.layout.size}"
        match type.kind:
            case TypeKind.BOOL:
                return f'!DIBasicType(name: "bool", {size}, encoding: DW_ATE_boolean)'
            case TypeKind.INTEGER | TypeKind.FLOAT:
                sign = "signed" if is_signed else "unsigned"
                encoding = "float" if type.kind is TypeKind.FLOAT else sign
                name = c_name(type, is_signed) or type
                return f'!DIBasicType(name: "{name}", {size}, encoding: DW_ATE_{encoding})'
            case TypeKind.POINTER:  # a pointee could lead back to this type
                return f"!DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, {size})"
            case TypeKind.VECTOR | TypeKind.ARRAY:
                base = self.type(type.parts[0], is_signed)
                counts = self.row(self.node(f"!DISubrange(count: {type.count})"))
                fields = f"tag: DW_TAG_array_type, baseType: {base}, {size}, elements: {counts}"
                if type.kind is TypeKind.ARRAY:
                    return f"!DICompositeType({fields})"
                vector = self.node(f"!DICompositeType({fields}, flags: DIFlagVector)")
                named = f'name: "{c_name(type, is_signed) or "bool"}", baseType: {vector}'
                return f"!DIDerivedType(tag: DW_TAG_typedef, {named})"
            case TypeKind.STRUCT:
                named = f'name: "{self._module.struct_name(type.id)}", {size}'
                members = self.row(*(self._member(type, n) for n in range(type.part_count)))
                return f"!DICompositeType(tag: DW_TAG_structure_type, {named}, elements: {members})"
        name = quoted(type.name or type.llvm)
        return f"!DICompositeType(tag: DW_TAG_structure_type, name: {name}, flags: DIFlagFwdDecl)"

    def _member(self, struct: DataType, index: int) -> str:
        assert isinstance(struct.layout, types.Struct)
        member = struct.parts[index]
        given = self._module.member_names.get((struct.id, index), "")
        name = given if given.isascii() and given.isidentifier() else f"m{index}"
        place = f"size: {8 * member.layout.size}, offset: {8 * struct.layout.offsets[index]}"
        fields = f'name: "{name}", baseType: {self.type(member)}, {place}'
        return self.node(f"!DIDerivedType(tag: DW_TAG_member, {fields})")

    def finish(self) -> list[str]:
        fields = f"file: {self.file}, emissionKind: FullDebug, globals: {self.row(*self._globals)}"
        unit = f"{self._unit} = distinct !DICompileUnit(language: DW_LANG_OpenCL, {fields})"
        self._lines[int(self._unit[1:])] = unit
        version = self.row("i32 2", '!"Debug Info Version"', "i32 3")
        flags = f"!llvm.module.flags = !{{{version}}}"
        return [f"!llvm.dbg.cu = !{{{self._unit}}}", flags, *self._lines]
