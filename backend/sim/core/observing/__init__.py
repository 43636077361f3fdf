"""The observer: code that the core calls to check or pause a run. It is compiled on its own."""
