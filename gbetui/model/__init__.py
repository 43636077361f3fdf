"""What the screens show, free of Textual."""
