"""GBE IR: a scalar SSA form with Beignet's families and opcodes."""
