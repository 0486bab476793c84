"""What each of Python's operations and built-ins means for symbolic values. `catalogue` lists them all."""
