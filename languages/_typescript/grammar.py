"""TypeScript's statements, by feature of its type system. In each nonterminal the simplest forms come first.

A program opens with a declaration or with some classes, and each later statement does one thing to a variable.
What is "plain" is in nearly every program, and so says nothing of a cause. Objects have the members p, q and m.
A function's type is always in brackets, so that it may stand anywhere. erasing.cjs says what spacing it needs.
"""

from tcverify import Grammar
from tcverify import templates as forms

NAMES = ["x", "y", "z", "w", "u", "t"]

# A type, with a value that has it.

SCALAR = forms("plain", ("number", "0"), ("string", '"a"'), ("unknown", '"a"'))
SMALL = [
    ("scalar",),
    *forms("plain", ("number | string", "0"), ("number | undefined", "undefined"), ("number | undefined", "0")),
]
#: The type of a parameter `a`, with a string that is made from it.
PARAMETER = [
    *forms("plain", ("number", "a.toFixed()"), ("string", "a.toUpperCase()"), ("unknown", "typeof a")),
    *forms("plain", ("number | string", "a.toString()"), ("number | undefined", "typeof a")),
]
UNION = [
    *forms("union", ("number | string", "0"), ("$typed | number", "$typed"), ("$typed | $typed2", "$typed"), weight=2),
    *forms("union", ("{ p: number | string }", "{ p: 0 }")),
    *forms("nullable", ("$typed | undefined", "$typed"), ("$typed | null", "null")),
    *forms("variants", ("A | string", "$instance"), ("{ p: number } | { q: $scalar }", "$instance"), weight=2),
]
INSTANCE = forms("plain", "new A()", "new B()", "{ p: 0 }")
TYPED = [
    ("small",),
    *forms("plain", ("{ p: $small }", "{ p: $small }"), weight=3),
    *forms("plain", ("{ p: $small; q: $small2 }", "{ p: $small, q: $small2 }"), weight=3),
    *forms("plain", ("{ p: $typed }", "{ p: $typed }"), ("boolean", "true"), ("string", '""')),
    ("union",),
    *forms("plain", ("A", "new A()"), ("B", "new B()"), ("Box<$small>", "new Box($small)")),
    *forms("method", ("C", "new C()"), ("{ m(): $small }", "{ m() { return $small; } }")),
    *forms("method", ("{ m(a: ${parameter.0}): string }", "{ m(a: ${parameter.0}) { return ${parameter.1}; } }")),
    *forms("array", ("$scalar[]", "[$scalar]"), ("$scalar[]", "[]"), ("Array<$typed>", "[$typed]"), weight=2),
    *forms("array", ("readonly $scalar[]", "[$scalar]"), ("($scalar | $scalar2)[]", "[$scalar, $scalar2]")),
    *forms("tuple", ("[$typed]", "[$typed]"), ("[$scalar, $scalar2]", "[$scalar, $scalar2]"), weight=2),
    *forms("tuple", ("[$scalar, $scalar2?]", "[$scalar]"), ("[$scalar, ...$scalar2[]]", "[$scalar, $scalar2]")),
    *forms("literal", ("0", "0"), ("0 | 1", "1"), ('"p"', '"p"'), ('"p" | "q"', '"q"'), ("true", "true")),
    *forms("template", ("`a${ string }`", '"a"'), ("`${ number }`", '"0"')),
    *forms("enum", ("Color", "Color.Red"), ("Color.Green", "Color.Green")),
    *forms("tagged", ("Tagged", "{ p: 0, q: 0 }"), ("Tagged", '{ p: 1, q: "a" }')),
    *forms("optional", ("{ p?: $scalar }", "{}"), ("{ p?: $scalar }", "{ p: $scalar }")),
    *forms("optional", ("{ p?: $scalar }", "{ p: undefined }"), ("{ p: $scalar; q?: $scalar2 }", "{ p: $scalar }")),
    *forms("readonly", ("{ readonly p: $small }", "{ p: $small }")),
    *forms("getter", ("{ readonly p: $scalar }", "{ get p() { return $scalar; } }")),
    *forms("record", ("Record<string, $small>", "{ p: $small }"), ("{ [k: number]: $scalar }", "[$scalar]")),
    *forms("map", ("Map<string, $small>", 'new Map([["p", $small]])')),
    *forms("upcast", ("unknown", "$value"), ("A", "$instance")),
    *forms("empty", ("{}", "$value")),
    *forms("boxed", ("{ length: number }", '"a"')),
    *forms("nonprimitive", ("object", "{ p: $value }")),
    *forms("symbol", ("symbol", "Symbol()")),
    *forms("function", ("(() => $small)", "() => $small"), ("(() => $typed)", "() => ($typed)")),
    *forms("function", ("((a: ${parameter.0}) => string)", "(a: ${parameter.0}) => ${parameter.1}"), weight=2),
    *forms("arity", ("((a?: number) => string)", "(a = 0) => a.toFixed()")),
    *forms("arity", ("((...a: $scalar[]) => string)", "(...a) => a.join()")),
    *forms("constructor", ("typeof A", "A"), ("(new () => A)", "B")),
]
#: A part of a type that a variable is seen at.
PART = [*forms("plain", "number", "string"), *forms("wider", "unknown", "number | string", "number | undefined")]
TYPE = [
    *forms("plain", "{ p: $part }", weight=5),
    *forms("empty", "{}", weight=2),
    *forms("plain", "${small.0}", "{ q: $part }", "{ p: $part; q: $part2 }", "{ p: $type }"),
    *forms("plain", "$type | ${scalar.0}", "$type | $type2", "{ p: $part } | { q: $part2 }", weight=2),
    *forms("plain", "A", "B", "Box<$part>", "Source<$part>", "{ p: $part } & { q: $part2 }"),
    *forms("method", "{ m(a: $part): string }", "{ m(): $part }", "Sink<$part>"),
    *forms("array", "Array<$part>", "Array<$type>", "ReadonlyArray<$part>"),
    *forms("tuple", "[$part]", "[$part, $part2]", "[${scalar.0}?]"),
    *forms("literal", "0", "0 | 1"),
    *forms("enum", "Color", "Color.Green"),
    *forms("tagged", "Tagged"),
    *forms("optional", "{ p?: $part }", "{ q?: $part }", "{ p: $part; q?: $part2 }", weight=2),
    *forms("readonly", "{ readonly p: $part }"),
    *forms("record", "Record<string, $part>", "{ [k: number]: $part }"),
    *forms("map", "Map<string, $part>"),
    *forms("boxed", "{ length: number }"),
    *forms("nonprimitive", "object"),
    *forms("function", "(() => $part)", "((a: $part) => string)", "{ m: (a: $part) => string }"),
    *forms("arity", "((a?: $part) => string)", "((...a: Array<$part>) => string)", weight=2),
    *forms("void", "(() => void)"),
    *forms("constructor", "(new () => A)"),
]
#: What makes one type from another.
OPERATOR = [
    *forms("mapped", "Readonly", "Mutable", "Partial", "Required", "Nullable"),
    *forms("conditional", "NonNullable", "Item", "Swapped"),
]
VALUE = [
    *forms("plain", "0", '"a"', "undefined", weight=4),
    *forms("plain", "1", "null", "true", "{ p: $value }", "{ q: $value }", "new A()"),
    *forms("empty", "{}"),
    *forms("array", "[$value]"),
]
OPERAND = [("value",), *forms("plain", "$old")]
KEY = [
    *forms("plain", '"p"', '"q"', "0"),
    *forms("widekey", 'same<"p" | "q">("p")', 'same<string>("p")', "same<number>(0)"),
]

# Narrowing.

PLACE = [*forms("plain", "$old", weight=2), *forms("member", "$old.p", "$old[0]")]
TEST = [
    *forms("typeof", 'typeof $place === "$kind"', weight=4),
    *forms("typeof", "$place !== undefined", "$place != null", "isString($place)"),
    *forms("truth", "$place", "$old?.p"),
    *forms("equality", "$place === $operand", "$place == $operand"),
    *forms("instanceof", "$old instanceof A", "$old instanceof B", "$old instanceof Object", weight=2),
    *forms("in", '"p" in $old', '"q" in $old', '"length" in $old', weight=2),
    *forms("isarray", "Array.isArray($old)"),
    *forms("length", "$old.length === 1"),
]

# Expressions and effects.

DISPLAY = [
    *forms("plain", "{ p: $old }"),
    *forms("array", "[$old]", "[$old, $value]"),
    *forms("plain", "{ $spread }", "{ $spread, q: $value }", weight=2),
    *forms("merge", "{ p: $value, $spread }", "{ q: $value, $spread }", "{ $spread, $spread2 }", weight=2),
    *forms("computed", "{ p: $old, [$key]: $value }"),
    *forms("arrayspread", "[...$old]", "[...$old, $value]"),
]
EXPRESSION = [
    *forms("alias", "$old", weight=2),
    *forms("read", "$old.p", "$old.q", "$old[0]", "$old[1]", "$old[$key]", "$old?.p", "pick($old, $key)"),
    *forms("detach", "$old.m", "$old.toString"),
    *forms("call", "$old()", "$old($value)", "$old.m($value)", "new $old()"),
    *forms("choice", "$old ?? $value", "$old || $value", "$old && $value", "$test ? $old : $value"),
    *forms("convert", '$old + ""', "+$old", "`${ $old }`", "$old < $old2"),
    *forms("arraymethod", "$old.slice(1)", "$old.concat($operand)", "$old.map(same)", "$old.filter(isString)"),
    *forms("fold", "$old.reduce(second)"),
    *forms("callback", "[$value].map($old)", "apply($old, $value)"),
    *forms("rebind", "$old.call($value)", "$old.bind(undefined, $value)", "$old.m.call($value)"),
    *forms("spreadcall", "$old(...same<${typed.0}>(${typed.1}))", "second(...$old)"),
    *forms("generic", "second($old, $value)"),
    *forms("reflect", "Object.values($old)", "Object.entries($old)"),
    *forms("combine", "Object.assign({ p: $value }, $old)"),
    *forms("freeze", "Object.freeze($old)"),
    *forms("sized", "Array<${scalar.0}>($old)"),
]
ACTION = [
    *forms("plain", "$old = $value;", weight=6),
    *forms("plain", "$old = $old2;"),
    *forms("write", "$old.p = $value;", weight=4),
    *forms("write", "$old.q = $value;", "$old.m = $value;", "$old[$key] = $value;", "[$old.p] = [$value];"),
    *forms("mutator", "$old.put($value);", '$old.set("p", $value);', "store($old, $key, $value);"),
    *forms("store", "$old[0] = $value;", "$old.push($value);", "$old.unshift($value);", "append($old, $value);"),
    *forms("rearrange", "$old.pop();", "$old.shift();", "$old.reverse();"),
    *forms("resize", "$old.length = 2;", "$old[2] = $value;"),
    *forms("augment", "$place++;", "$place += $value;", "$place ??= $value;"),
    *forms("delete", "delete $old.p;", "delete $old[0];"),
    *forms("assign", "Object.assign($old, $operand);"),
]
EFFECT = forms("plain", "$old = $value;", "$action")

# Classes. Each has one member, m, and perhaps a field p.

RETURNS = "${small.0} { return ${small.1}; }"
MEMBER = [
    *forms("plain", "m: ${small.0} = ${small.1};", f"m(): {RETURNS}", weight=2),
    *forms("method", "m(a: ${parameter.0}): string { return ${parameter.1}; }", weight=2),
    *forms("function", "m = (a: ${parameter.0}): string => ${parameter.1};"),
    *forms("optional", "m?: ${scalar.0};"),
    *forms("readonly", "readonly m: ${small.0} = ${small.1};"),
    *forms("getter", f"get m(): {RETURNS}"),
    *forms("writeonly", "set m(a: ${parameter.0}) { ${parameter.1}; }"),
    *forms("setter", f"get m(): {RETURNS}\nset m(a: ${{parameter.0}}) {{ ${{parameter.1}}; }}"),
    *forms("this", "p = ${scalar.1};\nm() { return this.p; }", "m(): this { return this; }"),
    *forms("this", "m(): ${scalar.0} { return this.p; }"),
    *forms("super", "m() { return super.m(); }"),
    *forms("static", "static m: ${small.0} = ${small.1};", "static p = ${scalar.1};\nstatic m() { return this.p; }"),
    *forms("private", "private p: ${small.0} = ${small.1};\nm() { return this.p; }"),
    *forms("classindex", "[k: string]: ${small.0};"),
]
MEMBERS = [*forms("plain", "$member", weight=4), *forms("initializer", "p = $inner;\n$member", "$member\np = $inner;")]
#: Of the object that is being built.
INNER = forms("plain", "this.m", "this.m()", "(() => $inner)()")
SIGNATURE = [
    *forms("plain", "m: ${small.0}", "m(): ${small.0}"),
    *forms("method", "m(a: ${small.0}): string"),
    *forms("optional", "m?: ${scalar.0}"),
]

# Generic functions, whose parameter is `a: T`.

BOUND = [*forms("plain", "", " extends { p: ${small.0} }", " extends $type")]
RESULT = [
    *forms("plain", "", ": T", weight=3),
    *forms("plain", ": $operator<T>", ": $type"),
    *forms("indexed", ': T["p"]', ": T[keyof T]", ": T[number]", ": keyof T"),
]
BODY = [
    *forms("plain", "a", "$value", "a.p", weight=2),
    *forms("spread", "{ ...a }"),
    *forms("overwrite", "{ ...a, p: $value }"),
    *forms("choice", "a ?? $value", 'typeof a === "$kind" ? $value : a'),
]


def block(head: str, *lines: str) -> str:
    return "\n    ".join([f"{head} {{", *lines]) + "\n}"


OWN = block("class Own", "$members")
BOTH = "\nlet $new = new Sub();\nlet $new2: $base = $new;"
SUBCLASS = block("class Sub extends Base", "$members")
OPENING = [
    # With `let`, a variable that starts as `undefined` would take any value.
    *forms("plain", "const $new = ${typed.1};", weight=2),
    *forms("plain", "let $new: ${typed.0} = ${typed.1};", weight=6),
    # Unlike a declaration, a call narrows nothing.
    *forms("plain", "let $new = same<${typed.0}>(${typed.1});", weight=6),
    *forms("plain", "let $new: ${union.0} = ${union.1};", "let $new = same<${union.0}>(${union.1});", weight=2),
    *forms("unassigned", "let a: ${small.0};\nlet $new = $capture;\n$rest\na = ${small.1};"),
    *forms("plain", OWN + "\nlet $new = new Own();", weight=2),
    *forms("plain", OWN + "\nlet $new = Own;"),
    *forms("override", block("class Base", "$members2") + "\n" + SUBCLASS + BOTH, weight=4),
    *forms("override", block("class Base", "$members2") + "\n" + SUBCLASS + "\nlet $new: typeof $base = Sub;"),
    *forms("abstract", block("abstract class Base", "abstract $signature;", "p = $inner;") + "\n" + SUBCLASS + BOTH),
    *forms("plain", "interface Base { $signature }\n" + block("class Sub implements Base", "$members") + BOTH),
    *forms("merging", "interface Own { $signature }\n" + OWN + "\nlet $new = new Own();"),
]
STATEMENT = [
    *OPENING,
    *forms("plain", "let $new = $expression;", weight=20),
    *forms("plain", "let $new = $display;", weight=5),
    *forms("plain", "$action", weight=16),
    *forms("closure", "const change = () => { $effect };\nchange();", weight=5),
    *forms("upcast", "let $new: $type = $old;", weight=12),
    *forms("upcast", "let $new = same<$type>($old);", "let $new: $type = $display;", weight=3),
    *forms("upcast", "let $new: $operator<typeof $old> = $old;"),
    *forms("plain", block("if ($test)", "$rest"), block("if (!($test))", "$rest"), weight=6),
    *forms("equality", block("switch ($place)", "case $value:", "    break;", "default:", "    $rest")),
    *forms("aliasedtest", "const $new = $old;\nconst ok = $test;\n" + block("if (ok)", "$rest")),
    *forms("read", "let { p: $new = $value } = $old;", "let [, $new] = $old;"),
    *forms("spread", "let { p: _, ...$new } = $old;", "let [, ...$new] = $old;"),
    *forms("iterate", block("for (const $new of $old)", "$rest"), block("for (const $new in $old)", "$rest")),
    *forms("loop", block("for (let i = 0; i < 2; i++)", "$rest", "$action")),
    *forms("deferred", block("const later = () =>", "$rest") + ";\n$action\nlater();", "let $new = () => $old;"),
    *forms("try", block("try", "$action", "(0).toFixed(-1);", "$action2") + block(" catch", "$rest")),
    *forms(
        "genericfunction", "function f_$new<T$bound>(a: T)$result { return $body; }\nlet $new = f_$new($old);", weight=6
    ),
    *forms(
        "overload",
        "function f_$new(a: ${small.0}): ${small2.0};\nfunction f_$new(a: unknown) { return $overloaded; }\n"
        "let $new = f_$new($old);",
    ),
]

GRAMMAR = Grammar(
    "statement",
    statement=STATEMENT,
    new=NAMES,
    old=NAMES,
    scalar=SCALAR,
    small=SMALL,
    parameter=PARAMETER,
    typed=TYPED,
    type=TYPE,
    operator=OPERATOR,
    value=VALUE,
    operand=OPERAND,
    key=KEY,
    place=PLACE,
    kind=forms("plain", "number", "string", "object", "function"),
    test=TEST,
    display=DISPLAY,
    expression=EXPRESSION,
    action=ACTION,
    effect=EFFECT,
    member=MEMBER,
    members=MEMBERS,
    inner=INNER,
    signature=SIGNATURE,
    bound=BOUND,
    result=RESULT,
    body=BODY,
    capture=forms("plain", "a", "() => a", "{ m() { return a; } }"),
    union=UNION,
    instance=INSTANCE,
    part=PART,
    spread=forms("spread", "...$old"),
    base=forms("upcast", "Base"),
    overloaded=forms("plain", "a", "$value"),
)
