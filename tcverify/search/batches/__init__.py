"""The engines for a question about a `Command`, which must be given whole programs, and best many at a time."""
