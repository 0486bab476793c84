"""Subtyping of numbers, optionals and functions, on tagged tuples."""

from tcverify import Language, Grammar, IllTyped, Stuck


def node(tag):
    def make(*parts):
        return (tag, *parts)

    make.__name__ = tag
    return make


grammar = Grammar(
    "e",
    e=[
        (node("int"),),
        (node("real"),),
        (node("null"),),
        (node("var"), "x"),
        (node("fn"), "x", "t", "e"),
        (node("call"), "e", "e"),
        (node("shl"), "e"),
        (node("sqrt"), "e"),
        (node("ifz"), "e", "e", "e"),
        (node("orelse"), "e", "e"),
        (node("as"), "e", "t"),
    ],
    t=[(node("Int"),), (node("Real"),), (node("Null"),), (node("Opt"), "t"), (node("Fn"), "t", "t")],
    x=["p", "q"],
)
INT, REAL, NULL = ("Int",), ("Real",), ("Null",)


def subtype(a, b):
    if a == b:
        return True
    match a, b:
        case ("Int",), ("Real",):
            return True
        case ("Null",), ("Opt", _):
            return True
        case ("Opt", s), ("Opt", t):
            return subtype(s, t)
        case _, ("Opt", t):
            return subtype(a, t)
        case ("Fn", p, r), ("Fn", q, s):
            return subtype(q, p) and subtype(r, s)
    return False


def lub(a, b):
    if subtype(a, b):
        return b
    if subtype(b, a):
        return a
    raise IllTyped("no join")


def fit(a, b):
    if not subtype(a, b):
        raise IllTyped("mismatch")


def synth(e, g):
    match e:
        case ("int",):
            return INT
        case ("real",):
            return REAL
        case ("null",):
            return NULL
        case ("var", x):
            if x not in g:
                raise IllTyped(x)
            return g[x]
        case ("fn", x, t, body):
            return ("Fn", t, synth(body, g | {x: t}))
        case ("call", f, a):
            ft = synth(f, g)
            if ft[0] != "Fn":
                raise IllTyped("not callable")
            fit(synth(a, g), ft[1])
            return ft[2]
        case ("shl", a):
            fit(synth(a, g), INT)
            return INT
        case ("sqrt", a):
            fit(synth(a, g), REAL)
            return REAL  # always
        case ("ifz", c, a, b):
            fit(synth(c, g), INT)
            return lub(synth(a, g), synth(b, g))
        case ("orelse", a, b):
            t = synth(a, g)
            if t[0] != "Opt":
                raise IllTyped("not optional")
            return lub(t[1], synth(b, g))
        case ("as", a, t):
            fit(synth(a, g), t)
            return t


def ev(e, r):
    tag = e[0]
    if tag == "int":
        return 1
    if tag == "real":
        return 0.5
    if tag == "null":
        return None
    if tag == "var":
        return r[e[1]]
    if tag == "fn":
        return lambda v: ev(e[3], r | {e[1]: v})
    if tag == "call":
        return ev(e[1], r)(ev(e[2], r))
    if tag == "shl":
        return ev(e[1], r) << 1
    if tag == "sqrt":
        return ev(e[1], r) ** 0.5
    if tag == "ifz":
        return ev(e[2], r) if ev(e[1], r) | 0 == 0 else ev(e[3], r)
    if tag == "orelse":
        v = ev(e[1], r)
        return ev(e[2], r) if v is None else v
    if tag == "as":
        return ev(e[1], r)


language = Language(grammar=grammar, typecheck=lambda e: synth(e, {}), evaluate=lambda e: ev(e, {}))
