"""Random generators and context managers, as text, for `probing`."""

from constructs.generating import EFFECT_COMPOUND, EFFECT_LEAVES, Writer

# Bodies of generators and context managers, and their uses. `g` is a generator, and `h` makes a context manager.
SUSPENDING = """
def case(i, flag):
    r, xs, d, s, it = None, [i, 1], {'x': i}, {0, 1}, iter((1, 0, i, 3))
    def f(i):
        r = None
        ... with yields
        yield <int>
    @contextmanager
    def h(i):
        <manager>
    g = f(<int>)
    try:
        ...
        ...
        r = r, <last>
    except BaseException as caught:
        r = type(caught).__name__
    finally:
        <close>
    return r, xs, d, s, next(it, None)
"""
SUSPENDING_EXPRESSIONS = {
    "int": [
        "risky(<int>)", "note(<int>)", "stop(<int>)", "<int> + <int>", "len(<list>)", "next(g)", "next(g, <int>)",
        "g.send(<int>)", "g.throw(<error>)", "next(it, <int>)", "sum(<items>)", "max(<items>, default=0)",
        "<int> if <bool> else <int>", "xs.pop()",
    ],
    "bool": ["<int> in <items>", "any(<items>)", "all(<items>)", "<int> < <int>", "not <bool>"],
    "items": [
        "each(<items>)", "countdown(<int> % 3)", "relay(<items>)", "tidy(<items>)", "<int> + n for n in <items>",
        "a for a, b in zip(<items>, naturals(<int>))", "filter(None, <items>)", "itertools.chain(<items>, <items>)",
        "<int>, <int>", "g", "g",
    ],
    "list": ["list(<items>)", "[*<items>, <int>]", "[<int> for n in <items> if <bool>]"],
    "manager": [
        "Scope(<int>, <bool>, <int>)", "pushed(xs, <int>)", "explained(<int>)", "suppress(<error>)", "closing(g)",
        "nullcontext(<int>)", "<manager> if <bool> else <manager>",
    ],
    "error": ["KeyError", "GeneratorExit", "Exception"],
}  # fmt: skip
SUSPENDING_LEAVES = {**EFFECT_LEAVES, "manager": ["Scope(i, flag)", "pushed(xs, i)"], "error": ["ValueError"]}
USES = ["r = <int>", "r = <bool>", "r = <list>", "xs.append(<int>)", "note(<int>)", "r, i = <items>", "r = g.close()"]
YIELDS = [
    "yield <int>", "yield <int>", "i = (yield <int>) or 0", "yield from <items>", "note((yield from <items>))",
    "xs.append((yield i) or <int>)", "yield from f(i - 1) if 0 < i < 3 else ()",
]  # fmt: skip
MANAGER_BODIES = [
    "yield <int>",
    "note(<int>)\ntry: yield i\nfinally: note(<int>)",
    "try: yield\nexcept <error>: note(<int>)",
    "try: yield\nexcept <error>: raise KeyError(<int>)\nelse: note(<int>)",
    "with <manager>: yield\nnote(<int>)",
]
SUSPENDING_COMPOUND = [
    *EFFECT_COMPOUND,
    "with <manager>:\n ...",
    "with <manager> as r, <manager>:\n ...",
    "with h(<int>) as r:\n ...",
    "try:\n ...\nexcept <error>:\n ...\nelse:\n ...",
    "for i in range(<int> % 3):\n ...\nelse:\n ...",
    "while next(it, 0):\n ...",
]


class SuspensionWriter(Writer):
    """Writes a generator, a context manager, and code that takes turns with them."""

    variables, leaves, expressions = {}, SUSPENDING_LEAVES, SUSPENDING_EXPRESSIONS
    compounds, exits = SUSPENDING_COMPOUND, ("raise KeyError(i)", "return r")

    def effects(self):
        return "\n".join(self.expanded(line) for line in SUSPENDING.split("\n"))

    def expanded(self, line):
        indent, text = line[: len(line) - len(line.lstrip())], line.strip()
        if text.startswith("..."):
            self.simple = USES if text == "..." else [*YIELDS, *YIELDS, *USES]
            lines = self.block(self.choose([0, 1, 1, 2]), in_loop=False)
        else:
            options = {
                "<manager>": MANAGER_BODIES,
                "r = r, <last>": ["r = r, list(g)", "r = r, one_by_one(g)", "r = r, next(g, None)"],
                "<close>": ["g.close()", "g.close()", "pass"],
            }
            lines = self.filled(self.choose(options.get(text, [text])), 0 if text.startswith("g =") else 1).split("\n")
        return "\n".join(indent + each for each in lines)
