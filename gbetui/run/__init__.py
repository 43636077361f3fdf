"""Running a kernel: `resolve(unit, spec)` gives a `Launch`, and `execute` a `Result`."""
