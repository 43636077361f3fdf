"""The estimate of cycles: a model of a subslice, which replays what a run recorded."""
