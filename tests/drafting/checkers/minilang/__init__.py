"""A package with annotated dataclasses, source positions, statements, and classes for the two passes."""
