"""The fields that explain an instruction hold each of its bits once."""

from backend.encode.fields import explain_bits
from backend.isa.targets import GEN9


def check_fields(data, target=GEN9):
    bits = []
    for field in explain_bits(data, target):
        places = [bit for high, low in field.runs for bit in range(high, low - 1, -1)]
        bits += zip(places, field.binary, strict=True)
    digits = f"{int.from_bytes(data, 'little'):0{8 * len(data)}b}"
    assert sorted(bits) == list(enumerate(reversed(digits)))
