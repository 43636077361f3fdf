"""`dataclass` and `replace` as the standard library has them, at a fraction of the cost.

The standard decorator compiles six methods for each class as it is imported, which was a third of
the compiler's start-up. This one compiles two, each when it is first called. And it leaves `frozen`
to the type checker, which sees the standard names: guarding the fields at run time makes an
instruction several times slower to build. So classes of the public API use the standard library.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import MISSING, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any

__all__ = ["dataclass", "field", "replace"]

_NOT_GIVEN = object()

Method = Callable[..., Any]


def _dataclass(
    cls: type | None = None, /, *, frozen: bool = False, slots: bool = False, eq: bool = True
) -> Any:
    def decorate(cls: type) -> type:
        cls.__doc__ = cls.__doc__ or cls.__name__  # else one is made from the signature, slowly
        cls = dataclasses.dataclass(init=False, repr=False, eq=False, slots=slots)(cls)
        methods: dict[str, Method | None] = {
            "__init__": _made_on_first_call(cls, _make_init),
            "__replace__": _made_on_first_call(cls, _make_replace),
            "__repr__": _repr,
        }
        if eq:
            methods |= _comparisons(cls, is_hashable=frozen)
        for name, method in methods.items():
            if name not in vars(cls):
                setattr(cls, name, method)
        return cls

    return decorate(cls) if cls else decorate


def _replace(original: Any, /, **changes: Any) -> Any:
    method = getattr(original, "__replace__", None)
    return method(**changes) if method else dataclasses.replace(original, **changes)


if TYPE_CHECKING:
    from dataclasses import dataclass, replace
else:
    dataclass, replace = _dataclass, _replace


def _repr(self: Any) -> str:
    shown = (each.name for each in dataclasses.fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(f'{n}={getattr(self, n)!r}' for n in shown)})"


def _comparisons(cls: type, is_hashable: bool) -> dict[str, Method | None]:
    compared = attrgetter(*(each.name for each in dataclasses.fields(cls) if each.compare))

    def equals(self: Any, other: Any) -> Any:
        if type(other) is not type(self):
            return NotImplemented
        return self is other or compared(self) == compared(other)

    def hashed(self: Any) -> int:
        return hash(compared(self))

    return {"__eq__": equals, "__hash__": hashed if is_hashable else None}


def _made_on_first_call(cls: type, make: Callable[[type], Method]) -> Method:
    def stand_in(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        method = make(cls)
        setattr(cls, method.__name__, method)
        return method(self, *arguments, **keywords)

    return stand_in


def _make_init(cls: type) -> Method:
    parameters, body, defaults = [], [], {}
    for each in dataclasses.fields(cls):
        parameter = value = name = each.name
        if each.default is not MISSING:
            defaults[name], parameter = each.default, f"{name}=_defaults[{name!r}]"
        elif each.default_factory is not MISSING:
            defaults[name], parameter = each.default_factory, f"{name}=_NOT_GIVEN"
            value = f"_defaults[{name!r}]() if {name} is _NOT_GIVEN else {name}"
        parameters.append(parameter)
        body.append(f"self.{name} = {value}")
    if hasattr(cls, "__post_init__"):
        body.append("self.__post_init__()")
    return _compile(cls, "__init__", parameters, body, _defaults=defaults)


def _make_replace(cls: type) -> Method:
    names = [each.name for each in dataclasses.fields(cls)]
    values = ", ".join(f"self.{name} if {name} is _NOT_GIVEN else {name}" for name in names)
    parameters = ["*", *(f"{name}=_NOT_GIVEN" for name in names)]
    return _compile(cls, "__replace__", parameters, [f"return self.__class__({values})"])


def _compile(cls: type, name: str, parameters: list[str], body: list[str], **scope: Any) -> Method:
    scope["_NOT_GIVEN"] = _NOT_GIVEN
    exec(f"def {name}(self, {', '.join(parameters)}): {'; '.join(body)}", scope)
    method: Method = scope[name]
    method.__qualname__ = f"{cls.__qualname__}.{name}"
    return method
