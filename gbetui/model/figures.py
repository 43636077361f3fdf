"""Numbers and bars in few columns."""

ABRIDGED_COLUMNS = 4
_MULTIPLES = ("k", "M", "G", "T")
_EIGHTHS = ("", "▏", "▎", "▍", "▌", "▋", "▊", "▉")
ESTIMATE_DIGITS = 3


def abridged(count: int) -> str:
    text = str(count)
    scaled = float(count)
    for multiple in _MULTIPLES:
        if len(text) > ABRIDGED_COLUMNS:
            scaled /= 1000
            text = f"{scaled:.1f}{multiple}" if scaled < 9.95 else f"{scaled:.0f}{multiple}"
    return text


def rounded(count: int, digits: int) -> int:
    return round(count, digits - len(str(count)))


def estimated(count: int) -> str:
    """More digits would claim more than a model knows."""
    return f"≈{rounded(count, ESTIMATE_DIGITS):,}"


def percent(share: float) -> str:
    """Only nothing is 0%, and only all is 100%."""
    if 0 < share < 0.005:
        return "<1%"
    return f"{share if share > 1 - 1e-9 else min(share, 0.99):.0%}"


def bar(share: float, columns: int) -> str:
    """Padded to `columns`. Any share above nothing shows."""
    eighths = max(round(min(share, 1) * columns * 8), share > 0)
    return ("█" * (eighths // 8) + _EIGHTHS[eighths % 8]).ljust(columns)


def relative_change(before: int, now: int) -> str:
    """Such as "▼35%" or "▲2.5x". Empty if there is none."""
    if now == before:
        return ""
    if not before:
        return "▲new"
    ratio = now / before
    if ratio >= 2:
        return f"▲{ratio:.1f}x" if ratio < 9.95 else f"▲{abridged(round(ratio))}x"
    return f"{'▲' if ratio > 1 else '▼'}{percent(abs(ratio - 1))}"
