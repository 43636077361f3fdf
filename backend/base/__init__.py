"""Errors, source locations, provenance and findings."""
