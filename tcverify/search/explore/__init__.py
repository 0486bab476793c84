"""Guided search, which samples large programs on CPython."""
