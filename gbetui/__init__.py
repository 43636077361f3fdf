"""See what a GPU compiler does."""
