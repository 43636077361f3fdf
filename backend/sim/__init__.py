"""The Gen simulator."""
