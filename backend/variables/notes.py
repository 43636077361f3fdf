"""What is said of a variable, beside its values or in their place. It needs no compiler."""

NOT_SET = "not set yet"
OPTIMISED_AWAY = "optimised away"
SPILLED = "spilled to scratch"
IN_MEMORY = "in private memory"
POINTS_TO_START = "points to the start of"
LOW_HALF = "only its low 32 bits are computed"
