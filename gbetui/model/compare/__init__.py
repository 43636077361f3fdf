"""Two builds of a kernel side by side, linked by source line."""
