"""Guided search by the least program for each type, state and flow of data."""
