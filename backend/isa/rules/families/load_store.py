"""Messages to the load/store cache, through which Xe-HPG and later reach memory."""

from backend.base.wording import counted
from backend.isa import lsc
from backend.isa.messages import Layout, SharedFunction
from backend.isa.opcodes import Form
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.repairs.sends import choose_needed_lengths, needed_lengths, use_one_lane
from backend.isa.rules.rule import FROM_XE_HPG, Fault, Faults, RuleFamily
from backend.isa.targets import XE2

FAMILY = RuleFamily("The load/store cache", forms=(Form.SEND,))

_DATA_PORTS = (SharedFunction.DC0, SharedFunction.DC1, SharedFunction.DC2, SharedFunction.DCRO)
_CONTENTS = {"src0": "addresses", "src1": "data", "dst": "results"}


def _unit(info: InstructionInfo) -> SharedFunction | None:
    descriptors = info.instruction.descriptors
    return descriptors.fields.shared_function if descriptors and descriptors.fields else None


@FAMILY.rule(
    "lsc-lanes",
    "A transposed message has one lane. Any other has at most 16, and on xe2 at most 32.",
    use_one_lane,
    targets=FROM_XE_HPG,
)
def lsc_lanes(info: InstructionInfo) -> Faults:
    message = info.instruction.message
    limit = info.target.grf_bytes // 2  # two GRFs of dwords
    if message is None or not message.kind.is_lsc:
        return
    if message.kind.layout is Layout.TRANSPOSED and info.exec_size > 1:
        yield Fault(f"a transposed message has one address, so one lane, not {info.exec_size}")
    elif info.exec_size > limit:
        need = f"a message on {info.target.name} has at most {limit} lanes"
        yield Fault(f"{need}, not {info.exec_size}")


@FAMILY.rule(
    "lsc-lengths",
    "The lengths of a message leave room for the addresses, data and results of all its lanes.",
    choose_needed_lengths,
    targets=FROM_XE_HPG,
)
def lsc_lengths(info: InstructionInfo) -> Faults:
    descriptors = info.instruction.descriptors
    for name, needed in needed_lengths(info).items():
        assert descriptors
        length = descriptors.lengths.get(name, needed)
        if length < needed:
            yield Fault(
                f"{name} is {counted(length, 'GRF')} long, but the {_CONTENTS[name]} of "
                f"{counted(info.exec_size, 'lane')} take {needed}",
                name,
            )


@FAMILY.rule(
    "lsc-descriptor",
    "A transposed message moves dwords or qwords, and no other moves more than 8 elements from an "
    "address. An atomic moves one. Local memory has no 64-bit addresses.",
    targets=FROM_XE_HPG,
)
def lsc_descriptor(info: InstructionInfo) -> Faults:
    descriptors = info.instruction.descriptors
    unit = _unit(info)
    if descriptors and unit and isinstance(descriptors.main, int):
        yield from map(Fault, lsc.contradictions(unit, descriptors.main))


@FAMILY.rule(
    "data-port-unsupported",
    "Messages go to `ugm`, `slm` or `tgm`, and no longer to the data ports.",
    targets=(XE2,),
    confirmed=False,
)
def data_port_unsupported(info: InstructionInfo) -> Faults:
    unit = _unit(info)
    if unit and unit in _DATA_PORTS:
        yield Fault(f"{info.target.name} has no {unit.mnemonic}; send to ugm or slm instead")
