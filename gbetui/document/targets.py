"""The targets that an open file can be shown for."""

from contextlib import suppress

from backend.base.errors import Error
from backend.encode.binaries import targets_in
from backend.encode.containers.devices import is_built_by_ocloc
from backend.isa.listing import listed_target
from backend.isa.targets import DEFAULT_TARGET, TARGETS, Target, are_siblings, find_target
from gbetui.document.model import Document, FileKind
from gbetui.document.settings import Settings


def target_offers(document: Document) -> dict[str, str]:
    """What choosing each does, by its name. One that the file contradicts is left out."""
    if document.is_by_ocloc:
        return {each.name: each.products for each in TARGETS.values() if is_built_by_ocloc(each)}
    if document.kind.is_compiled:
        offers = {each.name: each.products for each in TARGETS.values() if each.can_compile}
        for each in (target for target in TARGETS.values() if not target.can_compile):
            has_command = document.kind is FileKind.OPENCL and is_built_by_ocloc(each)
            instead = "shows the ocloc command" if has_command else "opens its binaries"
            offers[each.name] = f"{each.products}. gbetui does not compile for it, but {instead}"
        return offers
    own = _own_targets(document)
    return {
        each.name: each.products if each in own or not own else f"only its rules: {each.products}"
        for each in TARGETS.values()
        if not own or any(are_siblings(each, other) for other in own)
    }


def with_target(settings: Settings, name: str | None) -> Settings:
    """A width that the new target lacks is left to the compiler."""
    target = find_target(name) if name else DEFAULT_TARGET
    simd = settings.simd if settings.simd in target.simd_widths else None
    return settings._replace(target=name, simd=simd)


def _own_targets(document: Document) -> list[Target]:
    """Those that the file names."""
    with suppress(Error):
        if document.kind is FileKind.BINARY:
            return targets_in(document.data, document.path)
        if named := listed_target(document.sources.get(document.path, ""), document.path):
            return [named.usual]
    return []
