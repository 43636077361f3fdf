"""A document whose source is built by ocloc."""

from contextlib import suppress
from dataclasses import replace

from backend.base.errors import Error, Location
from backend.base.wording import one_of
from backend.encode.binaries import read_container
from backend.encode.containers.devices import is_built_by_ocloc
from backend.sim.control import RunControl
from gbetui.document import ocloc
from gbetui.document.driver_source import driver_source, with_includes
from gbetui.document.gen_units import binary_units
from gbetui.document.line_tables import line_tables
from gbetui.document.model import Document, FileKind, Unit
from gbetui.document.settings import Settings
from gbetui.document.source_lines import carried_over, located, locations_in

_OWN_SETTINGS = {  # what each asks of our compiler
    "fault": "replay a fault",
    "without": "turn off one of gbetui's passes",
    "addressing": "be told the addressing",
}


def build_with_ocloc(document: Document, control: RunControl) -> None:
    """Fills in the document. Raises Error."""
    if document.kind is FileKind.OPENCL:
        folders = driver_source(document).folders
        document.sources = with_includes(document.path, document.sources[document.path], folders)
    _require_fit(document)
    with ocloc.compiling(document, control) as output:
        units = _read(output.binary, document)
        with suppress(Error):  # the code is whole without its lines
            units |= _with_lines(units, output, document)
    signatures = {name: unit.build.parameters for name, unit in units.items()}
    document.binary = output.binary
    document.warnings = output.warnings
    document.units = {
        name: _at_width(replace(unit, siblings=signatures), document.settings.simd)
        for name, unit in units.items()
    }


def _require_fit(document: Document) -> None:
    place = Location(document.path)
    settings = document.settings
    target = document.target
    if document.kind not in ocloc.INPUT_KINDS:
        content = document.kind.description
        raise Error(f"ocloc compiles OpenCL C and SPIR-V, and this file is {content}", place)
    for field, wish in _OWN_SETTINGS.items():
        if getattr(settings, field) != getattr(Settings(), field):
            raise Error(f"ocloc cannot {wish}; that is for gbetui's own compiler", place)
    if not is_built_by_ocloc(target):
        raise Error(f"no ocloc compiles for {target.name}", place)
    if settings.simd not in (None, *target.simd_widths):
        choices = one_of(target.simd_widths)
        raise Error(f"on {target.name} the SIMD width is {choices}, not {settings.simd!r}", place)


def _read(binary: bytes, document: Document) -> dict[str, Unit]:
    try:
        container = read_container(binary, document.path, document.target.name)
    except Error as error:
        raise Error(f"ocloc's binary cannot be read: {error.message}", error.location) from None
    return {unit.name: unit for unit in binary_units(container, document.path, document.target)}


def _with_lines(
    units: dict[str, Unit], output: ocloc.Output, document: Document
) -> dict[str, Unit]:
    if output.twin is None:
        return {}
    twins = _read(output.twin, document)
    found = {}
    for name, table in line_tables(output.twin, output.name_of).items():
        if name in units and name in twins:
            locations = locations_in(twins[name], table)
            found[name] = located(units[name], carried_over(twins[name], locations, units[name]))
    return found


def _at_width(unit: Unit, simd: int | None) -> Unit:
    """ocloc takes a width as a wish, and says nothing when it builds another."""
    if simd in (None, unit.build.simd):
        return unit
    message = f"ocloc builds {unit.name} for SIMD{unit.build.simd}, and not for SIMD{simd}"
    error = Error(message, unit.build.location or Location(unit.path))
    return replace(unit, build=replace(unit.build, error=error))
