"""Which inferred parts of a launch a finding rests on."""

from dataclasses import replace

from backend.abi.interface import KernelInterface
from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import Finding
from backend.sim.control import (
    BARRIER_DIVERGENCE,
    DATA_RACE,
    MISALIGNED,
    OUT_OF_BOUNDS,
    UNINITIALIZED,
)
from gbetui.run.inference.dataflow import SymbolicAccess
from gbetui.run.inference.guess import Inference
from gbetui.run.inference.terms import ELSEWHERE, ID_KINDS, Symbol, SymbolKind, symbols_of
from gbetui.run.spec import LaunchSpec

_RULES_ON_ADDRESSES = (OUT_OF_BOUNDS, MISALIGNED, DATA_RACE, UNINITIALIZED)
_GROUP_KINDS = (SymbolKind.GROUP_ID, SymbolKind.LOCAL_ID, SymbolKind.LOCAL_SIZE)
_MOST_NAMED = 3


def buffers_of(access: SymbolicAccess | None, interface: KernelInterface) -> list[Parameter]:
    """The parameters whose memory it may reach."""
    if access and access.buffer is not None:
        return [interface.parameters[access.buffer]]
    if access and access.message.kind.is_for_image:
        return [each for each in interface.parameters if each.image]
    if access and access.is_local:
        return [each for each in interface.parameters if each.kind is ParameterKind.LOCAL]
    return [each for each in interface.parameters if each.is_buffer]


def with_guesses(finding: Finding, inference: Inference, inferred: LaunchSpec) -> Finding:
    """The same finding, with a message that names the guesses it depends on."""
    if finding.rule not in (*_RULES_ON_ADDRESSES, BARRIER_DIVERGENCE):
        return finding
    guesses = _guesses(finding, inference, inferred)
    if not guesses:
        return finding
    named = " ".join(guesses[:_MOST_NAMED])
    more = f" and {len(guesses) - _MOST_NAMED} more" if len(guesses) > _MOST_NAMED else ""
    return replace(finding, message=f"{finding.message}; this rests on a guess: {named}{more}")


def _guesses(finding: Finding, inference: Inference, inferred: LaunchSpec) -> list[str]:
    """As options, the likeliest cause first."""
    interface = inference.interface
    accesses = _suspects(finding, inference)
    in_addresses = symbols_of(term for each in accesses for term in each.address)
    compared = frozenset() if finding.rule == MISALIGNED else inference.usage.compared
    names = []
    if finding.rule == OUT_OF_BOUNDS:
        buffers = (buffer for each in accesses for buffer in buffers_of(each, interface))
        names = [each.name for each in buffers if _is_named(each, finding)]
    names += _parameters(in_addresses, interface) + _parameters(compared, interface)
    arguments = {name: inferred.arguments[name] for name in names if name in inferred.arguments}

    kinds = {symbol.kind for symbol in in_addresses | compared}
    uses_range = not kinds.isdisjoint({*ID_KINDS, SymbolKind.GLOBAL_SIZE})
    needs_range = uses_range or finding.rule == DATA_RACE
    needs_group = not kinds.isdisjoint(_GROUP_KINDS) or (needs_range and interface.has_barrier)
    sizes = LaunchSpec(
        inferred.global_size if needs_range else None, inferred.local_size if needs_group else None
    )
    of_arguments = [*LaunchSpec(arguments=arguments).options()]
    of_sizes = [*sizes.options()][::-1]
    blames_arguments = finding.rule in (OUT_OF_BOUNDS, MISALIGNED)
    return of_arguments + of_sizes if blames_arguments else of_sizes + of_arguments


def _suspects(finding: Finding, inference: Inference) -> list[SymbolicAccess]:
    """The finding's own access; failing that, any."""
    accesses = inference.usage.flow.accesses
    if finding.rule not in _RULES_ON_ADDRESSES:
        return []
    if finding.instruction in accesses and finding.rule != UNINITIALIZED:
        return [accesses[finding.instruction]]
    return [*accesses.values()]


def _is_named(buffer: Parameter, finding: Finding) -> bool:
    words = finding.message.replace("[", " ").replace(",", " ").split()
    return buffer.name in words


def _parameters(symbols: frozenset[Symbol], interface: KernelInterface) -> list[str]:
    """The scalars among them, and the buffers that any were loaded from."""
    numbers = {
        each.number for each in symbols if each.kind in (SymbolKind.PARAMETER, SymbolKind.LOADED)
    }
    return [interface.parameters[number].name for number in sorted(numbers - {ELSEWHERE})]
