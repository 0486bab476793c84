"""Random functions, as text. They are typed just loosely enough to get far and still raise now and then."""

import re
import warnings

from tcverify.model.source import register_source

PREAMBLE = """
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal
from constructs.common import Leaf, Name, Pair, Small, Term, Var
count = 0
log = []
rows = [[0], []]
groups = defaultdict(list)

class Box:
    def __init__(self, n, items):
        self.n, self.items = n, items
    def bump(self, n):
        self.n += n
        return self.n
    @property
    def first(self):
        return self.items[0]

class Key:
    def __init__(self, n):
        self.n = n
    def __eq__(self, other):
        return isinstance(other, Key) and self.n % 2 == other.n % 2
    def __hash__(self):
        return hash(self.n % 2)

class Link:
    def __init__(self, items, rest=None):
        self.items, self.rest = items, rest

def tick():
    global count
    count += 1
    return count

def push(items, n):
    items.append(n)
    if n == 2:
        raise ValueError(f"{items}")
    return items

def extended(table, key, n):
    table = dict(table)
    table[key] = n
    return table

def made(n):
    return [n]

def size(term):
    return 1 + size(term.left) + size(term.right) if isinstance(term, Pair) else 1

def down(n, items):
    if n <= 0:
        return len(items)
    items.append(n)
    return down(n - 2, items) + 1 if n % 2 else down(n - 1, [*items])
"""
STATEMENTS = """
def case(i: Small, k: Name, t: Term, flag: bool):
    j, xs, d, s, u = 1, [i], {k: 1}, {i}, Leaf()
    ys, e, p = xs if flag else [], {}, Box(0, xs)
    q, f, it = p, lambda n: n + 1, iter(ys)
    try:
        ...
        ...
        ...
    except Exception as caught:
        u = type(caught).__name__
    return i, j, k, xs, ys, d, e, s, t, u, p.n, p.items, q.n, count, log, rows, groups, xs is ys
"""
RECURSION = """
def walk(t, i, xs, d):
    j, k, u, flag, ys, e, s, f = 1, "x", Leaf(), i == 1, xs, d, {i}, abs
    p, q, it = shared, Box(i, xs), supply
    match t:
        case Pair(Var(k), u):
            <call>
            ...
        case Pair(u, t):
            <call>
            ...
            <call>
        case Var(k):
            ...
    return <int>, <term>

shared, supply = Box(0, []), None

def case(t):
    global supply
    xs, d, supply = [], {"x": 0}, iter((2, 1))
    try:
        result = walk(t, 0, xs, d)
    except Exception as caught:
        result = type(caught).__name__
    return result, xs, d, shared.n, count, log, rows, groups
"""
#: Mostly on a child, as a checker recurses, but also on what a call gave, as an evaluator does.
CALLS = [
    "j, u = walk(u, <int>, <list>, <dict>)",
    "i, t = walk($term, i, xs, d)",
    "j += walk(u, j, xs, {**d, k: <int>})[0]",
    "j, u = walk(u, 0, [], d) if <bool> else walk($term, 1, ys, e)",
    "ys = [walk(each, i, xs, d)[0] for each in (u, <term>)]",
]

#: In a template, <sort> is an expression of that sort, and $sort one of its variables.
VARIABLES = {"int": "ij", "list": ["xs", "ys"], "dict": "de", "set": "s", "term": "tu", "box": "pq", "name": "k"}
LEAVES = {"int": ["0", "1", "2"], "name": ["'x'", "'y'"], "bool": ["flag"], "any": ["None", "i", "xs", "t", "k", "p.n"]}
EXPRESSIONS = {
    "int": [
        "<int> + <int>", "<int> - <int>", "2 // <int>", "<int> % 3", "len(<list>)", "len(<dict>)", "len(<set>)",
        "<list>[<int>]", "<dict>[<name>]", "<dict>.get(<name>, <int>)", "<list>.pop()", "<dict>.pop(<name>)",
        "<dict>.setdefault(<name>, <int>)", "<box>.n", "<box>.bump(<int>)", "<box>.first", "tick()", "size(<term>)",
        "f(<int>)", "sum(<list>)", "max(n + <int> for n in <list>[:3])", "<int> if <bool> else <int>", "<int> or <int>",
        "down(<int>, <list>)", "<list>.index(<int>)", "next(iter(<list>))", "<bool>", "<any>",
        "next(it, <int>)", "len({Key(<int>), Key(<int>)})", "(lambda: <int>)()", "sum(n for n in it)",
    ],
    "bool": [
        "<int> < <int>", "<int> == <int>", "<any> == <any>", "<int> in <list>", "<name> in <dict>", "<int> in <set>",
        "not <any>", "<bool> and <bool>", "<bool> or <bool>", "<list> is <list>", "<box> is <box>", "<dict> == <dict>",
        "<list> < <list>", "<term> == <term>", "isinstance(<term>, Pair | Var)", "type(<any>) is int", "<any> is None",
        "any(n == <int> for n in <list>[:3])", "<set> <= <set>",
    ],
    "name": [
        "<term>.name", "<name> if <bool> else <name>", "'xy'[<int>]", "'v%d' % <int>", "f'{k}{j}'",
        "next(iter(<dict>))",
    ],
    "list": [
        "[]", "[<int>, <int>]", "<list> + <list>", "list(<list>)", "<list>[<int>:]", "<box>.items", "made(<int>)",
        "push(<list>, <int>)", "[<int> + n for n in <list>[:3] if <bool>]", "<list> if <bool> else <list>", "log",
        "sorted(<set>)", "list(<dict>.values())", "<list> or <list>", "list(map(f, <list>[:3]))",
        "rows[<int>]", "groups[<name>]", "Link(<list>, Link(<list>)).rest.items", "(<list>, <list>)[<bool>]",
        "max(<list>, <list>)", "[a + b for a, b in zip(<list>, <list>)]",
    ],
    "dict": [
        "{}", "{<name>: <int>}", "{**<dict>, <name>: <int>}", "extended(<dict>, <name>, <int>)", "<dict>.copy()",
        "<dict> | <dict>", "<dict> if <bool> else <dict>", "dict(zip('yx', <list>))",
        "{key: n for key, n in <dict>.items() if <bool>}",
    ],
    "set": ["set(<list>)", "<set> | {<int>}", "<set> - {<int>}", "set()"],
    "term": ["Pair(<term>, <term>)", "Var(<name>)", "<term>.left", "<term>.right", "<term> if <bool> else <term>"],
    "box": ["Box(<int>, <list>)", "<box> if <bool> else <box>"],
    "any": ["<int>", "<list>", "<term>", "<name>", "<bool>", "(<int>, <any>)", "<dict>.get(<name>)"],
}  # fmt: skip
SIMPLE = [
    *(f"${sort} = <{sort}>" for sort in VARIABLES), "$int += <int>", "$list += <list>", "<list>.append(<int>)",
    "$list.append(<int>)", "$list[<int>] = <int>", "$dict[<name>] = <int>", "<dict>[<name>] = <int>",
    "del $dict[<name>]", "$dict.update(<dict>)", "s.add(<int>)", "s.discard(<int>)", "<box>.n = <int>",
    "<box>.items = <list>", "xs, ys = ys, xs", "$int, *$list = <list>", "assert <bool>", "log.append(<int>)",
    "f = lambda n: n + <int>", "$list.reverse()", "rows[<int>] = <list>", "it = iter(<list>)", "<box>.n += <int>",
    "it = (n + <int> for n in <list>[:3])", "$int = $int = <int>", "f = <box>.bump",
]  # fmt: skip
#: A line that is only "..." stands for a block.
COMPOUND = [
    "if <bool>:\n ...",
    "if <bool>:\n ...\nelse:\n ...",
    "for $int in <list>[:3]:\n ...",
    "for $int in range(<int> % 3):\n ...\nelse:\n ...",
    "for k in <dict>:\n ...",
    "while <bool>:\n ...",
    "try:\n ...\nexcept (LookupError, AttributeError):\n ...\nelse:\n ...",
    "try:\n ...\nexcept Exception as error:\n ...",
    "try:\n ...\nfinally:\n ...",
    "match <term>:\n case Pair(Var(k), u) if <bool>:\n  ...\n case Pair(Leaf(), t) | Pair(t, _):\n  ...",
    "match <list>:\n case [j]:\n  ...\n case [0, *ys]:\n  ...",
    "def f(n):\n nonlocal i, j, k, t, u, xs, ys, d, e, s, p, q, f\n ...\n return n",
    "def f(j, xs=<list>):\n xs.append(j)\n return <int>",
]


class Writer:
    """`choose` picks one of a list, and should lean to the first when it wants something simple."""

    variables, leaves, expressions, simple, compounds = VARIABLES, LEAVES, EXPRESSIONS, SIMPLE, COMPOUND
    exits = "raise KeyError(j)", "return j, t"

    def __init__(self, choose):
        self.choose = choose

    def filled(self, template, depth):
        def replacement(found):
            sort = found[1] or found[2]
            return self.choose(list(self.variables[sort])) if found[2] else self.expression(sort, depth)

        return re.sub(r"<(\w+)>|\$(\w+)", replacement, template)

    def expression(self, sort, depth):
        if depth and self.choose([False, True]):
            return f"({self.filled(self.choose(self.expressions[sort]), depth - 1)})"
        return self.choose([*self.variables.get(sort, ()), *self.leaves.get(sort, ())])

    def block(self, depth, in_loop):
        lines = []
        for _ in range(self.choose([1, 2])):
            if depth and self.choose([False, True]):
                lines += self.compound(depth - 1, in_loop)
            else:
                lines.append(self.filled(self.choose(self.simple), 2))
        exits = [*self.exits, *(["break", "continue"] if in_loop else [])]
        return lines + ([self.choose(exits)] if self.choose([False] * 4 + [True]) else [])

    def compound(self, depth, in_loop):
        lines, header = [], ""
        for line in self.choose(self.compounds).split("\n"):
            indent = "    " * (len(line) - len(line.lstrip()))
            if line.strip() == "...":
                looping = header.startswith(("for", "while")) or (in_loop and header[:3] != "def")
                lines += [indent + each for each in self.block(depth, looping)]
            else:
                header = header if indent else line
                lines.append(indent + self.filled(line.strip(), 2))
        return lines

    def function(self, template):
        lines = []
        for line in template.split("\n"):
            indent, text = line[: len(line) - len(line.lstrip())], line.strip()
            if text == "...":
                lines += [indent + each for each in self.block(2 if template is STATEMENTS else 1, in_loop=False)]
            else:
                lines.append(indent + self.filled(self.choose(CALLS) if text == "<call>" else text, 1))
        return "\n".join(lines)

    def statements(self):
        return self.function(STATEMENTS)

    def recursion(self):
        return self.function(RECURSION)


# Functions for `probing`, whose every step can be heard. No template lets the order of a set show.
UNCAUGHT = """
def case(i, flag):
    r, xs, d, s, it = None, [i, 1], {'x': i}, {0, 1}, iter((1, 0, i, 3))
    ...
    return r, xs, d, s, next(it, None)
"""
CAUGHT = """
def case(i, flag):
    r, xs, d, s, it = None, [i, 1], {'x': i}, {0, 1}, iter((1, 0, i, 3))
    try:
        ...
    except BaseException as caught:
        r = type(caught).__name__
    return r, xs, d, s, next(it, None)
"""
EFFECT_LEAVES = {
    "int": ["i", "0", "1", "2", "note(i)", "len(xs)"], "bool": ["flag", "True"], "name": ["'x'", "'y'"],
    "items": ["it", "(i, 1)", "Feed(1, i)", "xs[:3]"], "pairs": ["[('y', i)]", "d.items()"], "list": ["xs"],
    "dict": ["d"], "set": ["s"], "key": ["i", "'x'", "True", "Key(i)", "Frozen(i)"], "text": ["'a'"],
    "object": ["Late(i)", "Loud(i)", "Brittle(i)", "Noted(i, 0)", "xs"], "any": ["i", "None", "'x'", "[]", "flag"],
}  # fmt: skip
EFFECT_EXPRESSIONS = {
    "int": [
        "risky(<int>)", "note(<int>)", "stop(<int>)", "<int> + <int>", "2 // <int>", "len(<list>)", "len(<dict>)",
        "len(<set>)", "next(it)", "next(it, <int>)", "xs.pop()", "d.pop(<key>, <int>)", "sum(<items>)",
        "d.setdefault(<key>, <int>)", "<dict>.get(<key>, <int>)", "<dict>[<key>]", "sum(<items>, <int>)",
        "sum(note(n) for n in (<int>, <any>, <int>))", "max(<items>)", "min(<int> + n for n in <items>)",
        "max((note(n) for n in <items>), default=<int>)", "min(<items>, key=risky)", "<list>.index(<any>)",
        "next((n for n in <items> if <bool>), <int>)", "functools.reduce(operator.sub, <items>)", "<list>[<int>]",
        "Options(<int>, <int>, first=<int>).n", "Late(<int>).extra", "Fickle(<int>).stops",
        "<int> if <bool> else <int>",
        "replace(Late(<int>), n=<int>).extra", "len(echo(*<items>, k=<int>)[0])", "<list>.count(<key>)",
    ],
    "bool": [
        "<int> in <items>", "<key> in <dict>", "<key> in <set>", "<key> == <key>", "<object> == <object>",
        "<object> != <object>", "any(<items>)", "all(<int> > n for n in <items>)", "<set>.isdisjoint(<items>)",
        "<set>.issubset(<items>)", "<set>.issuperset(<items>)", "<set> <= <set>", "<set> == <set>", "<dict> == <dict>",
        "<int> < <int> < <int>", "<bool> and <bool>", "not <any>", "(<key>, <any>) == (<key>,)", "<list> < <list>",
        "Noted(<any>, <any>) < Noted(<any>, <any>)", "<object> in [<object>, <object>]", "Total(<int>) >= Total(<int>)",
    ],
    "name": ["note(<name>)", "<name> if <bool> else <name>", "'xyz'[<int>]"],
    "items": [
        "<int> + n for n in <items>", "risky(n) for n in <items> if <bool>", "len(xs) for _ in range(2)",
        "len(s) + len(d) for _ in range(2)", "m + n for m in <items> for n in (<int>, 1)", "map(risky, <items>)",
        "map(stop, <items>)", "filter(None, <items>)", "Feed(<int>, <int>)", "iter(<items>)", "reversed(<list>[:3])",
        "itertools.chain(<items>, <items>)", "map(sum, zip(<items>, <items>))", "map(sum, enumerate(<items>))",
        "map(sum, itertools.pairwise(<items>))", "map(sum, itertools.zip_longest(<items>, <items>, fillvalue=0))",
        "a for a, b in zip(<items>, <items>, strict=True)", "<int>, <int>", "<int>, *<items>", "<list>[:3]",
        "f() for f in list(lambda: n for n in <items>)", "map(sum, itertools.product(<items>, (<int>,)))",
    ],
    "pairs": [
        "zip('xyz', <items>)", "(k, <int>) for k in 'yx'", "(<key>, n) for n in <items>", "enumerate(<items>)",
        "[(<key>, <int>), (<key>, <int>)]", "[(<key>, <int>), <any>]", "[<items>]", "<dict>.items()",
    ],
    "list": [
        "list(<items>)", "[*<items>, <int>]", "sorted(<items>)", "sorted(<items>, key=risky, reverse=<bool>)",
        "[<int> for n in <items> if <bool>]", "[e.n for e in sorted(map(Ranked, (<int>, <int>, 1)))]",
        "<list> + <list>",
        "sorted((note(n) for n in <items>), reverse=<bool>)", "list(<dict>.values())", "<list>[<int>:]",
    ],
    "dict": [
        "dict(<pairs>)", "dict(<pairs>, y=<int>)", "{<key>: <int>, <key>: <int>}", "{**<dict>, <key>: <int>}",
        "{<key>: n for n in <items>}", "dict.fromkeys(<items>, <int>)", "<dict> | <dict>", "vars(Shuffled(<int>)) | {}",
        "echo(**<dict>, y=<int>, z=<int>)[1]",
    ],
    "set": [
        "set(<items>)", "{<key>, <key>}", "{<key>, *<items>, <key>}", "{<key> for n in <items>}", "<set> & <set>",
        "<set> | <set>", "<set> - <set>", "<set> ^ <set>", "<set>.union(<items>)", "<set>.intersection(<items>)",
        "<set>.difference(<items>, <items>)", "frozenset(<key> for n in <items>)", "d.keys() - <set>",
    ],
    "key": [
        "<int>", "<name>", "<any>", "<key>, <key>", "Key(<int>)", "Frozen(<key>)", "Cell(<key>)", "Late(<int>)",
        "Noted(<int>, <any>)", "Unhashed(<int>, <any>)", "OnlyHashed(<int>, <any>)", "Defaulted(<int>)",
        "Unique(<any>)", "Variable(<int>)", "<int> * 1.0", "Colour(<int>)", "Slotted(<int>)",
    ],
    "object": [
        "<key>", "Loud(<int>)", "Brittle(<int>)", "[<object>]", "<object>, <object>", "{<name>: <object>}",
        "Hidden(<object>, <object>)", "Frozen(<object>)", "Problem(<object>)", "KeyError(<object>)", "Chatty(<int>)",
    ],
    "text": [
        'f"{(<list>)}{(<int>)}"', "'%s %r' % (<list>, <int>)", "'%s %d' % (<list>, <int>)",
        "'{}{}'.format(<list>, <int>)",
        'f"{Loud(<int>)!r:>{<int>}}"', "repr(Late(<int>))", "'-'.join(map(str, <items>))", "str(Problem(Loud(<int>)))",
        "''.join(str(note(n)) for n in <items>)",
    ],
    "any": ["<int>", "<name>", "<bool>", "[<int>]", "note(<any>)", "<int>, <any>"],
}  # fmt: skip
EFFECTS = [
    *(f"r = <{sort}>" for sort in ("int", "bool", "list", "dict", "set", "text")), "xs.extend(<items>)",
    "xs += <items>", "xs[<int>:] = <items>", "xs.sort(key=risky)", "xs.sort(key=lambda n: <int>)", "xs[<int>] += <int>",
    "d.update(<pairs>)", "d |= <pairs>", "d.update(<dict>, y=<int>)", "d[<key>] = <int>", "del d[<key>]",
    "s.update(<items>, <items>)", "s.difference_update(<items>)", "s.intersection_update(<items>)", "s &= <set>",
    "s.symmetric_difference_update(<items>)", "s.add(<key>)", "s.discard(<key>)", "s |= <set>", "r, i = <items>",
    "i, *r = <items>", "it = iter(<items>)", 'm = f"{(<object>)}"', "m = repr(<object>)", "print(<object>, <int>)",
    "print(<int>, sep=<any>)", "unheard.info('%s', <object>)", "heard.info('%s', Brittle(<int>))",
    'assert <bool>, f"{(<object>)!r}"', "def f(a: <int>, b=<int>) -> <int>: pass", "r = echo(*<items>, k=<int>)",
    "c = Cell(<int>); m = str([c]); c.n = <object>; m = str([c])", "v = Variable(<int>); d[v] = 0; v.link = <int>",
]  # fmt: skip
EFFECT_COMPOUND = [
    "if <bool>:\n ...",
    "for i in <items>:\n ...",
    "try:\n ...\nexcept (ValueError, TypeError):\n ...",
    "try:\n ...\nfinally:\n ...",
]


class EffectWriter(Writer):
    """Writes functions in which it matters when each thing happens, and what an exception leaves half done."""

    variables, leaves, expressions = {}, EFFECT_LEAVES, EFFECT_EXPRESSIONS
    simple, compounds, exits = EFFECTS, EFFECT_COMPOUND, ("raise KeyError(i)", "return r")

    def effects(self):
        template, indent = self.choose([(CAUGHT, " " * 8), (UNCAUGHT, " " * 4)])
        lines = self.block(self.choose([0, 0, 0, 1]), in_loop=False)
        return template.replace("...", f"\n{indent}".join(lines))


def defined(text):
    """The function called `case` in what a `Writer` wrote."""
    name, names = f"<generated {hash(text)}>", {"__name__": "generated"}
    register_source(name, PREAMBLE + text)
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        exec(compile(PREAMBLE + text, name, "exec"), names)
    return names["case"]
