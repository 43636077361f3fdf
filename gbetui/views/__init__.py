"""Widgets. Each draws the data that it is given, and knows nothing of the compiler."""
