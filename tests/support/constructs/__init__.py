"""Small functions that each use a corner of Python. Their annotations say which arguments they are tried on."""
