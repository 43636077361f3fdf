"""An opened file of any kind, as the API, the commands and the app all see it."""
