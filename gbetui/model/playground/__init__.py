"""Gen assembly to type and to nudge, with its regions, findings, bits and values kept live."""
