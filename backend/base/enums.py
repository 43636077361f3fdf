"""A base for the enumerations that key the compiler's tables."""

from enum import Enum


class KeyEnum(Enum):
    """`Enum` hashes a member's name in Python, on every look-up. Identity serves as well."""

    __hash__ = object.__hash__
