"""The exhaustive engine on CPython."""
