"""The rules, one family a file. Each rule is a function that yields its faults."""
