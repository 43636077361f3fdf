"""One module for each layout of operands. Each packs its form and unpacks it again."""
