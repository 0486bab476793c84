"""Starter code for checkers that are written in other languages."""
