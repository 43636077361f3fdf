"""Register and flag allocation."""
