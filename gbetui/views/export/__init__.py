"""Getting what the app shows out of it: as a picture, as text, as a web page, or by copying."""
