"""From GBE IR to Gen instructions on virtual registers."""
