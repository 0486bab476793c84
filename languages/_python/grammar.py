"""Python's statements, by feature of its type system. In each nonterminal the simplest forms come first.

A program opens with a declaration or with some classes, and each later statement does one thing to a variable.
What is "plain" is in nearly every program, and so says nothing of a cause.
"""

from tcverify import Grammar
from tcverify import templates as forms

from .definitions import IS_RECENT

NAMES = ["x", "y", "z", "w", "v", "u"]


def recent(alternatives: list[tuple[object, ...]]) -> list[tuple[object, ...]]:
    return alternatives if IS_RECENT else []


def indented(lines: str) -> str:
    return lines.replace("\n", "\n    ")


# A type, with a value that has it.

SMALL = [
    *forms("plain", ("int", "0"), ("str", '"a"'), ("object", '"a"'), ("int | None", "None"), ("int | None", "0")),
    *forms("bool", ("bool", "True")),
    *forms("float", ("float", "0.5")),
]
TYPED = [
    ("small",),
    *forms("plain", ("int", "1"), ("str", '""'), ("object", "${typed.1}"), ("A", "A()"), ("B", "B()"), ("A", "B()")),
    *forms("plain", ("A", "C(0)")),
    *forms("plain", ("$typed | None", "$typed"), ("$typed | None", "None"), weight=2),
    *forms("plain", ("$small | $typed", "$typed"), ("$typed | $typed2", "$typed"), weight=3),
    *forms("plain", ("list[$typed]", "[$typed]"), ("list[$typed]", "[]")),
    *forms("plain", ("list[$small | $small2]", "[$small, $small2]")),
    *forms("plain", ("Box[$typed]", "Box($typed)"), ("Box[$small | $small2]", "Box($small)")),
    *forms("bool", ("int", "True"), ("bool", "False")),
    *forms("float", ("float", "0"), ("complex", "0.5")),
    *forms("bytes", ("bytes", 'b"a"'), ("bytes", "bytearray(1)")),
    *forms("literal", ("Literal[0]", "0"), ('Literal[0, "a"]', "0"), ('Literal["a", "b"]', '"a"')),
    *forms("literal", ("Literal[1, True]", "True"), ("Literal[False] | str", "False")),
    *forms("enum", ("Color", "Color.RED"), ("Level", "Level.LOW"), ("int", "Level.HIGH")),
    *forms("flag", ("Access", "Access.READ"), ("Access", "Access.READ | Access.WRITE")),
    *forms("newtype", ("Id", "Id(0)")),
    *forms("tuple", ("tuple[$typed]", "($typed,)"), ("tuple[$typed, $small]", "($typed, $small)")),
    *forms("tuple", ("tuple[$typed, ...]", "($typed,)"), ("tuple[$typed, ...]", "()")),
    *forms("tuple", ("tuple[$small, *tuple[$small2, ...]]", "($small, $small2, $small2)")),
    *forms("tuple", ("Pair", 'Pair(0, "a")'), ("tuple[int, str]", 'Pair(0, "a")')),
    *forms("dict", ("dict[str, $typed]", '{"a": $typed}'), ("dict[$small, $small2]", "{$small: $small2}")),
    *forms("dict", ("Mapping[str, $typed]", '{"b": $typed}')),
    *forms("set", ("set[$small]", "{$small}"), ("frozenset[$small]", "frozenset([$small])")),
    *forms("set", ("Set[$small]", "{$small}")),
    *forms("abc", ("Sequence[$typed]", "[$typed]"), ("Sequence[$typed]", "($typed,)"), ("Sequence[str]", '"a"')),
    *forms("abc", ("Iterable[$typed]", "[$typed]"), ("Iterable[str]", '{"a": 0}')),
    *forms("abc", ("Iterator[$small]", "iter([$small])"), ("Container[$small]", "${typed.1}")),
    *forms("abc", ("Sized", "${typed.1}"), ("Hashable", "${typed.1}")),
    *forms("protocol", ("HasItem[$typed]", "Box($typed)"), ("ShowsItem[$typed]", "Box($typed)")),
    *forms("descriptor", ("Slot[$small]", "Slot($small)")),
    *forms("dataclass", ("Cell[$typed]", "Cell($typed)"), ("Frozen[$typed]", "Frozen($typed)")),
    *forms("typeddict", ("Row", '{"a": 0}'), ("WideRow", '{"a": 0, "b": "a"}'), ("Row", 'WideRow(a=0, b="a")')),
    *forms("typeddict", ("LooseRow", '{"a": 0}'), ("LooseRow", '{"a": 0, "b": 0}'), ("PartRow", '{"a": 0}')),
    *forms("typeddict", ("Row | OtherRow", 'WideRow(a=0, b="a")')),
    *recent(forms("readonly", ("FixedRow", "Row(a=0)"))),
    *forms("callable", ("Callable[[], $typed]", "lambda: $typed"), ("Callable[[int], int]", "inc")),
    *forms("callable", ("Callable[[$small], $small]", "same"), ("Callable[[$small], object]", "$function")),
    *forms("callable", ("Callable[[], object]", "$function"), ("Callback", "$function")),
    *forms("type", ("type[A]", "B"), ("type[A]", "C"), ("type[object]", "$class"), ("type[int]", "bool")),
    *forms("abstract", ("type[Abstract]", "Abstract")),
]
FUNCTION = [
    *forms("plain", "inc", "same", "repeat", "add_up", "len", "(0).__add__"),
    *forms("constructor", "A", "C", "int"),
    *forms("abstract", "Abstract"),
    *forms("typedkeywords", "from_row"),
    *forms("partial", "partial(repeat, $value)", "partial(inc, a=$value)"),
]
TYPE = [
    *forms("plain", "${small.0}", weight=8),
    *forms("plain", "A", "B", "$type | None", "$type | $type2", "list[$type]", "Box[$type]"),
    *forms("literal", "Literal[0]", 'Literal["a"]'),
    *forms("tuple", "tuple[$type, ...]", "tuple[$type, $type2]"),
    *forms("dict", "dict[str, $type]", "Mapping[str, $type]", "MutableMapping[str, $type]", "Mapping[$type, object]"),
    *forms("set", "set[$type]", "Set[$type]"),
    *forms("abc", "Sequence[$type]", "MutableSequence[$type]", "Iterable[$type]", "Container[$type]", "Hashable"),
    *forms("protocol", "HasItem[$type]", "ShowsItem[$type]", "HasB"),
    *forms("dataclass", "Frozen[$type]"),
    *forms("typeddict", "Row", "WideRow", "LooseRow", "OtherRow", "PartRow"),
    *recent(forms("readonly", "FixedRow")),
    *forms("callable", "Callable[[], $type]", "Callable[[$type], $type2]", "Callback"),
    *forms("type", "type[A]"),
]
VALUE = [
    *forms("plain", "0", '"a"', "None", weight=4),
    *forms("plain", "1", '""', "A()", "B()", "[$value]", "[]", "Base()"),
    *forms("bool", "True", "False"),
    *forms("float", "0.5", "1.0"),
    *forms("bytes", 'b"a"'),
    *forms("enum", "Color.RED", "Level.LOW"),
    *forms("flag", "Access.READ"),
    *forms("tuple", "($value,)", "()"),
    *forms("dict", '{"a": $value}', '{"b": $value}'),
    *forms("set", "{0}", '{"a"}'),
]
OPERAND = [("value",), *forms("plain", "$old", weight=6)]
KEY = forms("plain", "0", '"a"', '"b"', "-1")
CLASS = [
    *forms("plain", "int", "str", "A", "B", "list", "Box"),
    *forms("bool", "bool"),
    *forms("float", "float"),
    *forms("bytes", "bytes"),
    *forms("tuple", "tuple"),
    *forms("dict", "dict", "Mapping"),
    *forms("abc", "Sequence", "Iterable", "Sized", "Hashable"),
    *forms("protocol", "HasB"),
    *forms("metaclass", "type"),
]

# Narrowing.

PLACE = [*forms("plain", "$old", weight=2), *forms("member", "$old.item", "$old.m", "$old[0]", '$old["a"]')]
TEST = [
    *forms("plain", "$place is not None", "$place is None"),
    *forms("isinstance", "isinstance($place, $class)", weight=3),
    *forms("isinstance", "isinstance($place, ($class, $class2))"),
    *forms("truth", "$place"),
    *forms("identity", "$place is $singleton"),
    *forms("equality", "$place == $operand", "$place != $operand"),
    *forms("membership", "$place in ($value,)", "$place in [$value, $value2]"),
    *forms("haskey", "$key in $old"),
    *forms("exactclass", "type($place) is $class", "type($place) == $class", "$place.__class__ is $class"),
    *forms("issubclass", "issubclass($old, $class)"),
    *forms("length", "len($old) == 1", "len($old) > 1"),
    *forms("iscallable", "callable($place)"),
    *forms("hasattr", 'hasattr($old, "b")', 'hasattr($old, "upper")'),
    *forms("typeguard", "is_int($place)", "all_ints($old)"),
    *recent(forms("typeis", "is_str($place)", "is_sequence($old)")),
]
SINGLETON = [*forms("bool", "True", "False"), *forms("enum", "Color.RED", "Level.LOW"), *forms("flag", "Access.READ")]
PATTERN = [
    *forms("plain", "_", "None"),
    *forms("isinstance", "$class()"),
    *forms("equality", "0", '"a"', "1", "$singleton"),
    *forms("plain", "$pattern | $pattern2"),
    *forms("sequencepattern", "[*_]", "[$pattern]", "[$pattern, *_]", "[_, _]"),
    *forms("mappingpattern", "{}", '{"a": $pattern}', '{"b": $pattern}'),
    *forms("classpattern", "Box(item=$pattern)", "Cell($pattern)", "A($pattern)", "int($pattern)"),
]
CAPTURE = [
    *forms("sequencepattern", "[$new, *_]", "[_, *$new]", "[*_, $new]"),
    *forms("mappingpattern", '{"b": $new}', "{**$new}"),
    *forms("classpattern", "Box(item=$new)", "Pair(_, $new)", "$class($new)"),
    *forms("protocolpattern", "HasB(b=$new)"),
]

# Expressions and effects.

DISPLAY = [
    *forms("plain", "[$old]", "[$old, $value]", "Box($old)", "($old, $value)"),
    *forms("spread", "[*$old]", "(*$old, $value)", "{**$old}", '{**$old, "b": $value}', '{"b": $value, **$old}'),
    *forms("copy", "$old.copy()"),
    *forms("hash", "{$old}", "{$old: 0}"),
]
EXPRESSION = [
    *forms("plain", "$old", "$old.item", "$old.m", "$old.a", "$old.b", "$old[$key]", "$old()", "$old($value)"),
    *forms("plain", "$old.m($value)"),
    ("display",),
    *forms("plain", "$old.value", "$old.real"),
    *forms("dunderattribute", "$old.__name__", "$old.__dict__"),
    *forms("classattribute", "type($old).m", "type($old).item", "type($old).m()"),
    *forms("slice", "$old[1:]", "$old[::-1]"),
    *forms("add", "$old + $operand", "$value + $old"),
    *forms("arithmetic", "$old * 2", "$old / 2", "$old - $operand", "-$old", "~$old", "abs($old)", "round($old)"),
    *forms("power", "$old ** -1", "$old ** 2", "(-1) ** $old"),
    *forms("merge", "$old | $operand", "$value | $old", "$old & $operand"),
    *forms("order", "$old < $operand", "sorted($old)", "max($old)", "max($old, $value)"),
    *forms("contains", "$value in $old", '$old in "a"'),
    *forms("format", '"%d" % $old', '"%s" % $old', 'f"{$old:d}"', '"{:d}".format($old)'),
    *forms("boolean", "$old or $value", "$old and $value", "not $old"),
    *forms("plain", "$old if $test else $value", "$value if $test else $old"),
    *forms("convert", "list($old)", "tuple($old)", "dict($old)", "int($old)", "len($old)", '"".join($old)'),
    *forms("convert", "dict([$old])", "dict($old, b=$value)"),
    *forms("hash", "set($old)", "hash($old)", "$old in {0}"),
    *forms("sum", "sum($old)", "sum($old, $value)"),
    *forms("iterate", "next(iter($old))", "[a for a in $old]", "list(reversed($old))", "list(zip($old, $old))"),
    *forms("lookup", "$old.get($key)", "$old.get($key, $value)", "list($old.values())", "list($old.items())"),
    *forms("mutator", "$old.pop()", "$old.pop($key)", "$old.pop($key, $value)"),
    *forms("construct", "type($old)()", "$old.__class__($value)"),
    *forms("keyword", "$old(a=$value)", "$old($value, a=$value2)"),
    *forms("stararguments", "$function(*$old)", "$old(*$value)", "repeat($value, *$old)"),
    *forms("starkeywords", "$function(**$old)", "repeat($value, **$old)"),
    *forms("generic", "same($old)", "second($old, $value)", "first($old)", "apply($old, $value)"),
    *forms("generic", "apply($function, $old)", "list(map($function, $old))"),
    *forms("constrained", "plus($old, $operand)"),
    *forms("paramspec", "call($old, $value)", "call($function, $old)"),
    *forms("variadic", "rotate($old)"),
    *forms("partial", "partial($old, $value)()", "partial($function, $old)()"),
    *forms("replace", "replace($old, item=$value)", "replace($old, m=$value)", "$old._replace(a=$value)"),
]
ACTION = [
    *forms("plain", "$old = $operand", weight=3),
    *forms("assign", "$old.item = $value", "$old.m = $value", "$old[$key] = $value", weight=3),
    *forms("assign", "$old.a = $value"),
    *forms("mutator", "$old.put($value)", "$old.insert(0, $value)", "$place.append($operand)", "$old.add($value)"),
    *forms("mutator", "$old.reverse()", "$old.clear()", "$old.setdefault($key, $value)", "$old[:] = $value"),
    *forms("mutator", "push($old, $value)"),
    *forms("update", "$old.update($operand)", "$old.update(b=$value)", "$old.extend($operand)"),
    *forms("augment", "$place += $operand", "$place |= $operand", "$place *= 2", "$place /= 2"),
    *forms("delete", "del $old.item", "del $old.m", "del $old.a", "del $old[$key]"),
    *forms("classwrite", "type($old).m = $value"),
    *forms("reclass", "$old.__class__ = $class"),
    *forms("order", "$old.sort()"),
    *forms("unpack", "$place, _ = $value, 0"),
    *forms("walrus", "[($old := $value) for _ in [0]]"),
    *forms("nonlocal", "def change() -> None:\n    nonlocal $old\n    $old = $value\nchange()"),
]

# Classes. Each has one member, `m`, or a special method.

RETURNS = "-> ${small.0}:\n    return ${small.1}"
GETTER = f"def __get__(self, a: object, b: object) {RETURNS}"
SETTER = "def __set__(self, a: object, b: ${small2.0}) -> None:\n    pass"
MEMBER = [
    *forms("plain", "pass"),
    *forms("attribute", "m = ${small.1}", "m: ${small.0} = ${small.1}", weight=2),
    *forms("method", f"def m(self) {RETURNS}", "def m(self, a: ${small.0}) -> ${small.0}:\n    return a", weight=2),
    *forms("instance", "def __init__(self) -> None:\n    self.m: ${small.0} = ${small.1}"),
    *forms(
        "unassigned",
        "m: ${small.0}",
        '__slots__ = ("m",)\nm: ${small.0}',
        "def prepare(self) -> None:\n    self.m = ${small.1}",
    ),
    *forms("classvar", "m: ClassVar[${small.0}] = ${small.1}"),
    *forms("final", "m: Final = ${small.1}"),
    *forms("parameters", "def m(self, b: int) -> int:\n    return b", "def m(self, a: int, /) -> int:\n    return a"),
    *forms("parameters", "def m(self, a: int = 0) -> int:\n    return a", "def m(self, *a: int) -> int:\n    return 0"),
    *forms("property", f"@property\ndef m(self) {RETURNS}"),
    *forms(
        "property", f"@property\ndef m(self) {RETURNS}\n@m.setter\ndef m(self, a: ${{small2.0}}) -> None:\n    pass"
    ),
    *forms("descriptor", "m = Slot(${small.1})", f"@cached_property\ndef m(self) {RETURNS}"),
    *forms("descriptor", "def __init__(self) -> None:\n    self.m = Slot(${small.1})"),
    *forms("descriptor", f"class Field:\n    {indented(GETTER)}\n    {indented(SETTER)}\nm = Field()"),
    *forms("selftype", "m: Self | None = None", "m: list[Self] = []", "def m(self) -> Self:\n    return self"),
    *forms("selftype", "def m(self, a: Self) -> int:\n    return 0"),
    *forms("selftype", "b = 0\ndef m(self, a: Self) -> int:\n    return a.b"),
    *forms("staticmethod", "@staticmethod\ndef m(a: int) -> int:\n    return a"),
    *forms("classmethod", "@classmethod\ndef m(cls) -> Self:\n    return cls()"),
    *forms("functionmember", "m: Callable[[int], int] = inc", "m = $function"),
    *forms("slots", "__slots__ = ()"),
    *forms("abstractmethod", "@abstractmethod\ndef m(self) -> ${small.0}: ..."),
    *forms("super", "def m(self) -> object:\n    return super().m()"),
    *forms("initializer", "def __init__(self, a: int = 0) -> None:\n    pass"),
    *forms("getattr", f"def __getattr__(self, a: str) {RETURNS}"),
]
SPECIAL = [
    *forms("plain", "pass", "b = ${small.1}", "a = ${small.1}"),
    *forms("dunderbool", "def __bool__(self) -> bool:\n    return False", "def __len__(self) -> int:\n    return 0"),
    *forms("dundereq", "def __eq__(self, a: object) -> bool:\n    return True"),
    *forms("dundercall", f"def __call__(self) {RETURNS}"),
    *forms("dunderoperator", f"def __${{operator}}__(self, a: ${{small2.0}}) {RETURNS}", weight=3),
    *forms("dunderiter", "def __iter__(self) -> Iterator[${small.0}]:\n    yield ${small.1}"),
    *forms("dundernew", "def __new__(cls, a: int = 0) -> Self:\n    return super().__new__(cls)"),
    *forms("dundernew", f"def __new__(cls, *a: object) {RETURNS}"),
    *forms("dunderget", GETTER),
    *forms("initializer", "def __init__(self) -> None:\n    pass"),
]
#: A class to derive from, and the arguments for an instance of the subclass.
PARENT = [
    *forms("plain", ("A", "()"), ("object", "()"), ("C", "()"), ("Box[int]", "(0)")),
    *forms("builtinbase", ("int", "()"), ("str", "()"), ("list[int]", "([0])"), ("dict[str, int]", "()")),
    *forms("builtinbase", ("tuple[int, str]", '((0, "a"))'), weight=2),
    *forms("float", ("float", "()")),
    *forms("basearguments", ("tuple[int, str]", "($value)"), ("list[int]", "($value)")),
]
FIELD = [
    *forms("plain", "m: ${small.0} = ${small.1}", "m: ${small.0}"),
    *forms("field", "m: ${small.0} = field(init=False)", "m: ${small.0} = field(default_factory=$function)"),
    *forms("field", "m: ${small.0} = field(default=${small2.1}, kw_only=True)"),
    *forms("initvar", "m: InitVar[${small.0}]"),
    *forms("descriptor", "m: Slot[int] = Slot(0)"),
]
OPTION = [
    *forms("plain", ""),
    *forms("frozen", "(frozen=True)"),
    *forms("slots", "(slots=True)"),
    *forms("ordered", "(order=True)"),
    *forms("initializer", "(init=False)"),
]
VARIABLE = [
    *forms("plain", "T"),
    *forms("variance", "Out", "In"),
    *forms("constrained", "Either"),
    *forms("bounded", "Bounded"),
]
#: Of a generic function, whose parameter is `a`.
RESULT = [
    *forms("plain", "a", "$value"),
    *forms("add", "a + a"),
    *forms("construct", "type(a)()"),
    *forms("isinstance", "$value if isinstance(a, $class) else a"),
    *forms("equality", "$value if a == $value else a"),
    *forms("boolean", "a or $value"),
]
#: A second parameter of a generic function, which has a default, and what the function does with it.
HOLDER = forms("plain", "T | None", "list[T]", "dict[int, T]", "Sequence[T]")
DEFAULT = forms("plain", "None", "[]", "{}", "()")
STEP = forms("plain", "pass", "b = a", "b.append(a)", "b[0] = a")
#: Of a generic class whose constructor has the parameter `a`.
STORAGE = forms("plain", "a", "[a]", "lambda: a")


def passed(kind: str, argument: str, name: str = "$new") -> str:
    """Unlike an assignment, passing an argument narrows nothing."""
    return f"def use_{name}({name}: {kind}) -> None:\n    $rest\nuse_{name}({argument})"


def classes(base: str, sub: str) -> str:
    """One object, seen as both."""
    heads = f"class Base{base}:\n    $member\nclass Sub{sub}:\n    $member2\n"
    return f"{heads}$new = Sub()\n{passed('Base', '$new', '$new2')}"


SUBCLASS = "class Sub(${parent.0}):\n    $special\n"
MANAGER = (
    f"class Manager:\n    def __enter__(self) {indented(RETURNS)}\n"
    "    def __exit__(self, *a: object) -> $verdict:\n        return True\n"
)
GENERATOR = "@contextmanager\ndef managed() -> Iterator[None]:\n    try:\n        yield\n    $handler:\n        pass\n"
OVERLOADS = (
    "@overload\ndef own(a: $class) -> int: ...\n@overload\ndef own(a: $type) -> str: ...\n"
    "def own(a: object) -> int | str:\n"
)
OPENING = [
    *forms("plain", "$new = ${typed.1}", "$new: ${typed.0} = ${typed.1}", weight=2),
    *forms("plain", passed("${typed.0}", "${typed.1}"), weight=8),
    *forms("plain", "class Own:\n    $member\n$new = Own()"),
    *forms("inheritance", classes("", "(Base)"), weight=4),
    *forms("inheritance", classes("(Protocol)", "(Base)")),
    *forms("protocol", classes("(Protocol)", ""), weight=3),
    *forms(
        "inheritance",
        "class Base:\n    $member\nclass Mixin:\n    $member2\nclass Sub(Mixin, Base):\n    pass\n"
        + passed("Base", "Sub()"),
    ),
    *forms(
        "subclass",
        SUBCLASS + "$new = Sub${parent.1}",
        SUBCLASS + passed("${parent.0}", "Sub${parent.1}"),
        SUBCLASS + passed("${parent.0} | ${small.0}", "Sub${parent.1}"),
        weight=2,
    ),
    *forms(
        "dataclass",
        "@dataclass$option\nclass Own:\n    $field\n$new = Own($arguments)",
        "class Base:\n    $member\n@dataclass$option\nclass Sub(Base):\n    $field\n"
        + passed("Base", "Sub($arguments)"),
    ),
    *forms("metaclass", "class Meta(type):\n    $member\nclass Own(metaclass=Meta):\n    $member2\n$new = Own.m"),
    *forms("metaclass", "class Meta(type):\n    $special\nclass Own(metaclass=Meta):\n    $member\n$new = Own()"),
    *forms(
        "genericclass",
        "class Own(Generic[$variable]):\n    def __init__(self, a: $variable) -> None:\n        self.m = $storage\n"
        "$new = Own[${small.0}](${small.1})\n" + passed("Own[${small2.0}]", "$new", "$new2"),
        weight=2,
    ),
]
STATEMENT = [
    *OPENING,
    *forms("plain", "$new = $expression", weight=24),
    *forms("plain", "$action", weight=14),
    *forms("plain", "$new: $type = $old", passed("$type", "$old"), "$new: $type = $display", weight=3),
    *forms("plain", "if $test:\n    $rest", "if not $test:\n    $rest", weight=6),
    *forms("plain", "match $place:\n    case $pattern:\n        $rest", weight=2),
    *forms("plain", "match $place:\n    case $pattern:\n        pass\n    case _:\n        $rest", weight=2),
    *forms("plain", "match $old:\n    case $capture:\n        $rest"),
    *forms("update", "$new: ${typed.0} = ${typed.1}\n$new.update($old)"),
    *forms("augment", "$new: ${typed.0} = ${typed.1}\n$new |= $old"),
    *forms("classbody", "class Holder:\n    m = $old\n$new = Holder()"),
    *forms("aliasedtest", "ok = $test\n$action\nif ok:\n    $rest"),
    *forms("unpack", "$new, $new2 = $old", "$new, *$new2 = $old"),
    *forms("iterate", "for $new in $old:\n    $rest"),
    *forms("loop", "for _ in range(2):\n    $rest\n    $action"),
    *forms("closure", "def later() -> None:\n    $rest\n$action\nlater()", "$new = lambda: $place\n$action"),
    *forms("generator", "lazy = ($place for _ in [0])\n$action\n$new = next(lazy)"),
    *forms("try", 'try:\n    $action\n    int("a")\n    $old = $value\nexcept ValueError:\n    $rest'),
    *forms("finally", "try:\n    $action\nfinally:\n    $rest"),
    *forms(
        "with",
        'with suppress(ValueError):\n    int("a")\n    $action',
        MANAGER + 'with Manager():\n    int("a")\n    $action',
        MANAGER + "with Manager() as $target:\n    pass",
    ),
    *forms("contextmanager", GENERATOR + 'with managed():\n    int("a")\n    $action'),
    *forms("genericfunction", "def own(a: $variable) -> $variable:\n    return $result\n$new = own($old)"),
    *forms(
        "default",
        "def own(a: T, b: $holder = $default) -> T:\n    $step\n    return $source\n$new = own($value), own($old)",
    ),
    *forms("overload", OVERLOADS + '    return 0 if isinstance(a, $class) else "a"\n$new = own($old)', weight=2),
    *forms("implementation", OVERLOADS + "    return $value\n$new = own($old)"),
]

GRAMMAR = Grammar(
    "statement",
    statement=STATEMENT,
    new=NAMES,
    old=NAMES,
    small=SMALL,
    typed=TYPED,
    function=FUNCTION,
    type=TYPE,
    value=VALUE,
    operand=OPERAND,
    key=KEY,
    place=PLACE,
    test=TEST,
    singleton=SINGLETON,
    pattern=PATTERN,
    capture=CAPTURE,
    display=DISPLAY,
    expression=EXPRESSION,
    action=ACTION,
    member=MEMBER,
    special=SPECIAL,
    parent=PARENT,
    field=FIELD,
    option=OPTION,
    variable=VARIABLE,
    result=RESULT,
    holder=HOLDER,
    default=DEFAULT,
    step=STEP,
    source=forms("plain", "a", "b or a", "b[0]"),
    storage=STORAGE,
    target=forms("plain", "$place", "($old, _)"),
    arguments=forms("plain", "", "${small.1}"),
    operator=forms("plain", "add", "radd", "iadd", "lt", "getitem", "contains"),
    handler=forms("plain", "finally", "except KeyError", "except ValueError"),
    verdict=forms("plain", "bool", "bool | None", "object"),
    **{"class": CLASS},
)
