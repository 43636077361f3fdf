"""Units of Gen code that was not compiled here."""

from backend.build import KernelBuild
from backend.encode.binaries import Container
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.isa.targets import Target
from gbetui.document.model import Unit


def binary_units(container: Container, path: str, wanted: Target | None) -> list[Unit]:
    units = []
    for each in container.kernels:
        build = as_build(each.name, each.executable)
        target = checked_for(each.target, wanted)
        units.append(Unit(build, path, target, each.code, each.unrunnable))
    return units


def checked_for(own: Target, wanted: Target | None) -> Target:
    """The code's own target, unless the user asked for a sibling."""
    return own if wanted is None else wanted.with_grf_count(own.grf_count)


def as_build(name: str, executable: Executable) -> KernelBuild:
    if interface := executable.interface:
        return KernelBuild(
            interface.name, None, interface.parameters, simd=interface.simd, allocated=executable
        )
    ends = (each.channel_offset + each.exec_size for each in instructions_of(executable.code))
    channels = max(ends, default=0)
    widths = executable.target.simd_widths
    simd = next((width for width in widths if channels <= width), widths[-1])
    return KernelBuild(name, simd=simd, allocated=executable)
