"""The instruction encoding of Gen8 and Gen9."""
