"""Opening Gen code that is stored in binary form, whoever wrote it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from backend.abi.interface import has_uniform_groups
from backend.base.errors import Error, Location
from backend.encode.containers import (
    archive,
    devices,
    elf,
    patch_tokens,
    spirv,
    zebin,
    zebin_reader,
)
from backend.encode.containers.cursor import text_of
from backend.encode.containers.devices import Part
from backend.encode.containers.kernel import BinaryKernel
from backend.encode.decoder import decode, without_padding
from backend.isa.executable import Executable
from backend.isa.targets import DEFAULT_TARGET, Target, are_siblings, find_target

__all__ = [
    "BinaryKernel",
    "is_container",
    "read_binary",
    "read_container",
    "read_raw",
    "targets_in",
]

_MAX_LISTED = 32


class Container(NamedTuple):
    kernels: list[BinaryKernel]
    member: bytes  # the zebin or the patch tokens that they are from
    note: str = ""  # which member of an archive they are, if there was a choice


class _Program(NamedTuple):
    """The code for one device, which is not decoded until it is chosen."""

    part: Part
    read: Callable[[Target], list[BinaryKernel]]
    data: bytes

    @property
    def title(self) -> str:
        name, target, *_ = self.part
        return f"{target.name} ({name})" if target else name


def is_container(data: bytes) -> bool:
    """Whether `read_binary` is the reader for it, and not `read_raw`."""
    return data.startswith((elf.MAGIC, patch_tokens.MAGIC, archive.MAGIC))


def read_binary(data: bytes, file: str) -> list[BinaryKernel]:
    return read_container(data, file).kernels


def read_container(data: bytes, file: str, device: str | None = None) -> Container:
    """A zebin, a patch-token file, or an archive of those.

    `device` is a name that `find_target` takes. The code must be for that target or a sibling.
    """
    place = Location(file)
    programs = _programs_in(data, place)
    wanted = find_target(device) if device else None
    chosen = max(programs, key=lambda each: _fitness(each.part, device))
    target = devices.target_of(chosen.part, place, wanted)
    if wanted and not are_siblings(target, wanted):
        message = f"this binary is for {_titles(programs)}, and not for {wanted.name}"
        advice = (
            f"Leave out the target, or build it with: ocloc compile -device {wanted.ocloc_device}"
        )
        raise Error(message, place, advice)
    others = [each for each in programs if each is not chosen]
    if not others or (wanted and wanted is target):
        return Container(chosen.read(target), chosen.data)
    note = f"this is the archive's code for {chosen.title}. It also holds {_titles(others)}"
    return Container(chosen.read(target), chosen.data, f"{note}; --target picks one")


def targets_in(data: bytes, file: str) -> list[Target]:
    """Those that a container has code for. Nothing is decoded."""
    return [each.part.target for each in _programs_in(data, Location(file)) if each.part.target]


def read_raw(data: bytes, file: str, target: Target) -> BinaryKernel:
    """Instructions with nothing around them but zero padding."""
    code = without_padding(data)
    if not code:
        raise Error("the file holds only zeros, and no instruction", Location(file))
    return BinaryKernel("", Executable(decode(code, file, target=target), target=target), code)


def _program(data: bytes, place: Location, named: Part | None = None) -> _Program:
    """`named` is the device that an archive files it under, which is often more exact."""
    barrier_free: set[str] = set()
    file = None
    tokens = data
    if not data.startswith(patch_tokens.MAGIC):
        file = elf.read_elf(data, place)
        if file.type != patch_tokens.ELF_TYPE:
            part = zebin_reader.part_of(file)
            read = partial(_with_build_options, partial(zebin_reader.read_zebin, file), file)
            return _Program(_more_exact(part, named), read, data)
        tokens = patch_tokens.unwrap(file)
        barrier_free = spirv.kernels_without_sub_group_barrier(file)
    part = patch_tokens.part_of(tokens, place)
    read = partial(patch_tokens.read_patch_tokens, tokens, place, barrier_free=barrier_free)
    return _Program(_more_exact(part, named), partial(_with_build_options, read, file), data)


def _with_build_options(
    read: Callable[[Target], list[BinaryKernel]], file: elf.ElfFile | None, target: Target
) -> list[BinaryKernel]:
    """The options that the file records say whether its kernels take non-uniform groups."""
    kernels = read(target)
    if file is None:
        return kernels
    section = file.find(zebin.BUILD_OPTIONS) or file.find(patch_tokens.BUILD_OPTIONS)
    if section is None or has_uniform_groups(text_of(section.data).split()):
        return kernels
    return [*map(_with_non_uniform_groups, kernels)]


def _with_non_uniform_groups(kernel: BinaryKernel) -> BinaryKernel:
    assert kernel.executable.interface
    interface = replace(kernel.executable.interface, has_uniform_groups=False)
    return replace(kernel, executable=replace(kernel.executable, interface=interface))


def _more_exact(part: Part, named: Part | None) -> Part:
    """Where the name and the content disagree, the content counts."""
    if named is None:
        return part
    if named.target and part.target:
        return named if are_siblings(named.target, part.target) else part
    return named if named.target is part.target else part


def _programs_in(data: bytes, place: Location) -> list[_Program]:
    if not data.startswith(archive.MAGIC):
        return [_program(data, place)]
    programs = [
        _program(member, place, named)
        for member, named in archive.members(data, place)
        if member.startswith((elf.MAGIC, patch_tokens.MAGIC))
    ]
    if not programs:
        raise Error("the archive holds no GPU binary", place)
    return programs


def _fitness(part: Part, device: str | None) -> tuple[bool, ...]:
    """With no wish, the default target is the best, since all commands work for it."""
    if part.target is None:
        return ()
    if device is None:
        return part.target is DEFAULT_TARGET, part.target.has_64_bit_pointers
    wanted = find_target(device)
    is_named = device.lower() in part.devices.split()
    return part.target is wanted, is_named, are_siblings(part.target, wanted)


def _titles(programs: Sequence[_Program]) -> str:
    return ", ".join([*dict.fromkeys(each.title for each in programs)][:_MAX_LISTED])
