"""Keeps variables in memory while LLVM moves the others to registers, in a build for checks.

LLVM would give an unset variable any value, and delete an access past the end of an array. So
only a scalar that is set before all of its uses may leave memory. The others are *pinned*: for a
while, their address is passed to an unknown function.
"""

import re

_PIN = "@gbetui.pin"
_ALLOCA = re.compile(r"\s+(%[\w.]+) = alloca (.+), align \d+")
_NAME = re.compile(r"%[\w.]+")
_ACCESS = re.compile(r"\s+(?:%[\w.]+ = (load)|(store)) (?!volatile)(.*), ptr (%[\w.]+), align ")
_FUNCTION = re.compile(r"^define .*?^}", re.MULTILINE | re.DOTALL)
# The translator must see where these come from.
_NEVER_PINNED = re.compile(r'ptr addrspace\(4\)|target\((?!"spirv.Event").*')


def pinned(llvm: str) -> str:
    return _FUNCTION.sub(_pin_in_function, llvm) + f"\ndeclare void {_PIN}(ptr)\n"


def unpinned(llvm: str) -> str:
    return "".join(line for line in llvm.splitlines(keepends=True) if f"void {_PIN}(" not in line)


def _pin_in_function(function: re.Match[str]) -> str:
    lines = function[0].split("\n")
    types = {found[1]: found[2] for found in map(_ALLOCA.match, lines) if found}
    free = _always_set(lines, types)
    for index, line in enumerate(lines):
        found = _ALLOCA.match(line)
        if found and found[1] not in free and not _NEVER_PINNED.fullmatch(found[2]):
            lines[index] += f"\n  call void {_PIN}(ptr {found[1]})"
    return "\n".join(lines)


def _always_set(lines: list[str], types: dict[str, str]) -> set[str]:
    """Those that are only loaded and stored whole, and first stored where they are declared.

    One that is never loaded stays too, or the read that fills it would be dropped.
    """
    declared_in: dict[str, int] = {}
    first_store: dict[str, int] = {}
    loaded: set[str] = set()
    spoilt: set[str] = set()
    block = 0
    for line in lines[1:]:
        block += not line.startswith(" ")
        names = [name for name in _NAME.findall(line) if name in types]
        access = _ACCESS.match(line)
        if "#dbg_declare" in line:
            declared_in |= dict.fromkeys(names, block)
            continue
        if access and access[4] in types and f"{access[3]} ".startswith(f"{types[access[4]]} "):
            names.remove(name := access[4])
            if access[2]:
                first_store.setdefault(name, block)
            else:
                (loaded if name in first_store else spoilt).add(name)
        spoilt.update(() if _ALLOCA.match(line) else names)
    return {name for name in loaded - spoilt if first_store[name] == declared_in.get(name)}
