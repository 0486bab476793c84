"""The symbolic engine: every program in a bound at once, as one circuit."""
