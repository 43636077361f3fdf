"""Opening Gen code that is stored in binary form, whoever wrote it."""

from collections.abc import Iterator

from backend.base.errors import Error, Location, UnsupportedError
from backend.encode.containers import elf, patch_tokens
from backend.encode.containers.cursor import Cursor, corrupt
from backend.encode.containers.kernel import BinaryKernel
from backend.encode.containers.zebin_reader import read_zebin
from backend.encode.decoder import decode, without_padding
from backend.isa.executable import Executable
from backend.isa.targets import Target

__all__ = ["BinaryKernel", "is_container", "read_binary", "read_raw"]

_ARCHIVE_MAGIC = b"!<arch>\n"  # of `ar`
_MEMBER_HEADER_BYTES = 60
_MEMBER_SIZE_DIGITS = slice(48, 58)


def is_container(data: bytes) -> bool:
    """Whether `read_binary` is the reader for it, and not `read_raw`."""
    return data.startswith((elf.MAGIC, patch_tokens.MAGIC, _ARCHIVE_MAGIC))


def read_binary(data: bytes, file: str) -> list[BinaryKernel]:
    """The kernels of a zebin, of a patch-token file, or of an archive of those."""
    place = Location(file)
    return (_read_archive if data.startswith(_ARCHIVE_MAGIC) else _read_program)(data, place)


def read_raw(data: bytes, file: str, target: Target) -> BinaryKernel:
    """Instructions with nothing around them but zero padding."""
    code = without_padding(data)
    if not code:
        raise Error("the file holds only zeros, and no instruction", Location(file))
    return BinaryKernel("", Executable(decode(code, file, target=target), target=target), code)


def _read_program(data: bytes, place: Location) -> list[BinaryKernel]:
    if data.startswith(patch_tokens.MAGIC):
        return patch_tokens.read_patch_tokens(data, place)
    container = elf.read_elf(data, place)
    if container.type == patch_tokens.ELF_TYPE:
        return patch_tokens.read_patch_tokens(patch_tokens.unwrap(container), place)
    return read_zebin(container)


def _read_archive(data: bytes, place: Location) -> list[BinaryKernel]:
    """ocloc writes one when it is given several devices. The first Gen9 member serves."""
    refusals = []
    for member in _members(data, place):
        if member.startswith((elf.MAGIC, patch_tokens.MAGIC)):
            try:
                return _read_program(member, place)
            except UnsupportedError as refusal:
                refusals.append(refusal)
    raise refusals[0] if refusals else Error("the archive holds no GPU binary", place)


def _members(data: bytes, place: Location) -> Iterator[bytes]:
    cursor = Cursor(data, place, len(_ARCHIVE_MAGIC))
    while cursor.remaining:
        header = cursor.take(_MEMBER_HEADER_BYTES, "an archive member's header")
        size = header[_MEMBER_SIZE_DIGITS].strip()
        if not size.isdigit():
            raise corrupt("an archive member has no size", place)
        yield cursor.take(int(size), "an archive member")
        cursor.position += int(size) % 2
