"""The compiled counter. In a profiled run, the core calls it in place of the observer."""
