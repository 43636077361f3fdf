"""The instruction encodings of Gen7.5 to Gen11, which differ in a few fields."""
