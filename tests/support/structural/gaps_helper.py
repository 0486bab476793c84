def same(found, expected):
    if found == "any":
        return True  # dead: no term has this type
    if found != expected:  # noqa: SIM103
        return False
    return True
