"""Questions about a function. They need its blocks in order, and change nothing."""
