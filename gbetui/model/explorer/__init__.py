"""One kernel's stages as linked rows, and a cursor in them. Nothing here knows the screen."""
