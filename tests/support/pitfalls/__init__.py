"""Small languages with the bugs that real checkers have, written in the styles that real checkers are.

Each module has a sound `language` and a `buggy` one, and a `size` that is just enough to show the bug.
"""

PITFALLS = [
    *("zipped_arguments", "tuple_prefix", "first_return", "unassigned", "loose_equality", "early_return"),
    *("no_congruence", "shared_environment", "unshifted"),
]
