"""Checkers and evaluators that are other programs. All is text here: nothing knows of grammars or of searches."""
