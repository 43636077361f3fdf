"""Moved to `gbetui.run.options`."""

from gbetui.run.options import HardwareSettings

__all__ = ["HardwareSettings"]
