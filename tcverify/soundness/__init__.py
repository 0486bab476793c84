"""`check`, `verify` and `run`: does a well-typed program go wrong?"""
