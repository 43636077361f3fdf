"""Where each source variable is, at each Gen instruction. Nothing here affects the code."""
