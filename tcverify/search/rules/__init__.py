"""Checking a language rule by rule, with typed holes for subterms. docs/rules.md gives the argument."""
