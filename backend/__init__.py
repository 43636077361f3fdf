"""The compiler and simulator behind gbetui. Nothing here is public API."""
