"""The Textual app. The first frame waits for its imports, so the compiler is imported later."""
