"""A run that can pause anywhere and go back."""
