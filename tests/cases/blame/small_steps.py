"""Numbers, booleans and options as tagged tuples, with chains of `if` and a small-step semantics."""

from tcverify import Grammar, IllTyped, Language


def constructor(tag, arity):
    def make(*parts):
        return (tag, *parts)

    make.__name__ = tag
    return (make, *["term"] * arity)


ARITIES = {"zero": 0, "yes": 0, "no": 0, "succ": 1, "iszero": 1, "negate": 1, "cond": 3, "some": 1, "unwrap": 1}


def type_of(term):
    tag = term[0]
    if tag == "zero":
        return "nat"
    if tag in ("yes", "no"):
        return "bool"
    if tag == "succ":
        if type_of(term[1]) != "nat":
            raise IllTyped("succ needs a number")
        return "nat"
    if tag == "iszero":
        if type_of(term[1]) != "nat":
            raise IllTyped("iszero needs a number")
        return "bool"
    if tag == "negate":
        if type_of(term[1]) != "bool":
            raise IllTyped("negate needs a boolean")
        return "bool"
    if tag == "cond":
        test, then, otherwise = type_of(term[1]), type_of(term[2]), type_of(term[3])
        if test != "bool":
            raise IllTyped("the test must be a boolean")
        if then != otherwise:
            raise IllTyped("the branches differ")
        return then
    if tag == "some":
        return ("option", type_of(term[1]))
    if tag == "unwrap":
        option = type_of(term[1])
        if option[0] != "option":
            raise IllTyped("unwrap needs an option")
        return option[1]


def is_number(term):
    return term[0] == "zero" or (term[0] == "succ" and is_number(term[1]))


def is_value(term):
    return term[0] in ("yes", "no") or is_number(term) or (term[0] == "some" and is_value(term[1]))


def step(term):
    tag = term[0]
    if len(term) > 1 and not is_value(term[1]):
        inner = step(term[1])
        return inner and (tag, inner, *term[2:])
    if tag == "iszero" and is_number(term[1]):
        return ("yes",) if term[1] == ("zero",) else ("no",)
    if tag == "negate" and term[1][0] in ("yes", "no"):
        return ("no",) if term[1] == ("yes",) else ("yes",)
    if tag == "cond" and term[1][0] in ("yes", "no"):
        return term[2] if term[1] == ("yes",) else term[3]
    if tag == "unwrap" and term[1][0] == "some":
        return term[1][1]
    return None


language = Language(
    grammar=Grammar("term", term=[constructor(tag, arity) for tag, arity in ARITIES.items()]),
    typecheck=type_of,
    step=step,
    is_value=is_value,
)
