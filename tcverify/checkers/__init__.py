"""Searching a typechecker that people ship: one that reads source files, and is asked about programs in batches."""
