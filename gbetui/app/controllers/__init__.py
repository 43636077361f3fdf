"""The features of the main screen. Each has its commands, its inspectors and its jobs."""
