"""The argument of `iszero` never steps. Small steps that give None when no rule applies, and `super()`."""

from dataclasses import replace

from tcverify import Grammar, Language


class Term:
    def __init__(self, arg=None):
        self.arg = arg


class Zero(Term):
    def __init__(self):
        super().__init__()


class Succ(Term): ...


class Pred(Term): ...


class IsZero(Term): ...


class Truth(Term): ...


def type_of(term):
    if isinstance(term, Zero | Truth):
        return "Nat" if isinstance(term, Zero) else "Bool"
    if type_of(term.arg) != "Nat":
        raise TypeError(f"the argument of {type(term).__name__} is not a number")
    return "Bool" if isinstance(term, IsZero) else "Nat"


def is_value(term):
    while isinstance(term, Succ):
        term = term.arg
    return isinstance(term, Zero | Truth)


class Machine:
    def step(self, term):
        if not is_value(term.arg):
            return self.step_inside(term)
        if isinstance(term, IsZero):
            return Truth(isinstance(term.arg, Zero))
        return term.arg if isinstance(term.arg, Zero) else term.arg.arg

    def step_inside(self, term):
        inner = self.step(term.arg)
        return None if inner is None else type(term)(inner)


class Forgetful(Machine):
    def step_inside(self, term):
        return None if isinstance(term, IsZero) else super().step_inside(term)


grammar = Grammar(
    "term", term=[(Zero,), (Truth, "truth"), (Succ, "term"), (Pred, "term"), (IsZero, "term")], truth=[True, False]
)
language = Language(grammar, type_of, step=Machine().step, is_value=is_value, rejects=TypeError, size=3)
buggy = replace(language, step=Forgetful().step)
