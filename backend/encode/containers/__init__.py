"""The files that hold Gen code: zebins, patch-token files and archives of them."""
