"""The bundled models of real type systems: their features, their holes and the repairs."""

from dataclasses import replace
from importlib import import_module

import pytest

from tcverify import IllTyped, Stuck, check
from tcverify.model.grammar import compile_grammar
from tcverify.model.reading import read_program
from tcverify.model.space import fits
from tcverify.model.syntax import build, subtrees

# For each variant: a program that it accepts, why that goes wrong, and how the program is shown.
WITNESSES = {
    "fj:covariant-args": (
        """(program (class Object [] [(method (type Object) m (type Object) (var x))])
                    (class A [] [(method (type Object) m (type A) (call (var x) m (var x)))])
                    (class Object [] [])
                    (let (type A) (new B []) (call (var x) m (new Object []))))""",
        "method not found",
        "class B extends A {\n  Object m(A x) { return x.m(x); }\n}",
    ),
    "imp:no-definite-assignment": ("(program int int skip (var x))", "before it has a value", "int y;\nreturn x;"),
    "minijava:covariant-arrays": (
        """(program (class Object [] []) (class Object [] [])
                    [(declare (arraytype (classtype Object)) x (newarray (classtype A))) (store (var x) (new B))]
                    null)""",
        "ArrayStoreException",
        "Object[] x = new A[1];\n  x[0] = new B();",
    ),
    "ownership:leaked-owner": (
        """(program (class [] [(method (type B this world) m (type B world world) [] (new B this world))]) (class [] [])
                    (call (new A world world) m null))""",
        "outside its owner",
        "return new B<this, world>();",
    ),
    "dot:null-paths": (
        "(let x (and (member top top) (member bot bot)) null (length (as zero (select x))))",
        "not a String",
        "val x: { type T >: Any <: Any } & { type T >: Nothing <: Nothing } = null\n(0: x.T).length",
    ),
    "typescript:bivariant-methods": (
        """(program [(let x (shape none (signature unknown string)) (withmethod empty y number (tofixed (var y))))]
                    (call (var x) text))""",
        "toFixed",
        'let x: { m(_: unknown): string } = { m(y: number) { return y.toFixed(); } };\nx.m("a");',
    ),
    "typescript:stale-narrowing": (
        """(program [(let x (union number string) zero) (call (withmethod empty y number (assign x text)) zero)]
                    (tofixed (var x)))""",
        "toFixed",
        '({ m(y: number) { return x = "a"; } }).m(0);\nx.toFixed();',
    ),
    "typescript:invented-optional": (
        """(program [(let x (shape none none) (withfield empty text))
                     (let y (shape (field true number) none) (var x))]
                    (tofixed (getor (var y) zero)))""",
        "toFixed",
        "let y: { p?: number } = x;\n(y.p ?? 0).toFixed();",
    ),
    "guards:writing-guard": (
        """(let x (ref (some zero))
                  (match x [(arm isnone none zero)
                            (arm wildcard (write x nothing (bool false)) zero)
                            (arm (issome y) none (var y))]))""",
        "no arm",
        "match *x {\n    None => 0,\n    _ if { *x = None; false } => 0,\n    Some(y) => y,\n}",
    ),
}

FRAGMENTS = {"typescript:bivariant-methods": "typescript:methods", "typescript:invented-optional": "typescript:fields"}

# For each sound language: programs that between them use every constructor, with their types and values.
FEATURES = {
    "fj": [
        (  # an inherited field, dynamic dispatch and a downcast
            """(program (class B [(field (type Object) g)] [(method (type Object) m (type C) (get (var this) f))])
                        (class Object [(field (type Object) f)] [(method (type Object) m (type C) (var this))])
                        (class Object [] [])
                        (let (type B) (new A [(new C []) (new Object [])])
                             (cast (type C) (call (var x) m (new C [])))))""",
            "C",
            "new C()",
        ),
    ],
    "imp": [
        (
            """(program int boolean
                        (seq (if (bool true) (assign x (num 0)) (assign x (num 1)))
                             (seq (while (less (var x) (num 3)) (assign x (add (var x) (num 2)))) skip))
                        (var x))""",
            "int",
            "4",
        ),
    ],
    "minijava": [
        (  # a write through one alias is seen through the other
            """(program (class Object [(field (classtype A) f)]
                               [(method (classtype A) m (classtype A) [(put (var this) f (var x))] null)])
                        (class A [] [])
                        [(declare (arraytype (classtype A)) x (newarray (classtype A)))
                         (declare (classtype A) y (new A))
                         (store (var x) (var y))
                         (ifnotnull (var y) (assign y (call (var y) m (new B))))]
                        (get (load (var x)) f))""",
            "A",
            "an instance of B",
        ),
    ],
    "ownership": [
        (  # an owned object holds, and gives back, one that belongs to the world
            """(program (class [(field (type B this p) f)]
                               [(method (type A p p) m (type A p p)
                                        [(put (var this) f (new B this p)) (put (get (var this) f) g (var x))]
                                        (get (get (var this) f) g))])
                        (class [(field (type A p p) g)] [])
                        (call (new A world world) m (new A world world)))""",
            "A<world, world>",
            "an instance of A owned by the world",
        ),
        ("(program (class [] []) (class [] []) null)", "null", "None"),
    ],
    "dot": [
        (
            """(let x (and (member string top) (member bot string)) (new string)
                    (let y (select x) text (length (var y))))""",
            "Int",
            "1",
        ),
        ("(let x nulltype null (as zero int))", "Int", "0"),
    ],
    "typescript": [
        (  # narrowing by a test, after a call has made the checker forget
            """(program [(let x (union number string) zero)
                         (let y (shape none (signature number unknown)) (withmethod empty y unknown (assign x text)))]
                        (seq (call (var y) zero) (ifnumber x (tofixed (var x)) (var x))))""",
            "string | number | string",
            "a",
        ),
        (
            """(program [(let x (shape (field true number) none) empty)]
                        (getor (var x) (get (withmethod (withfield empty text) y number zero))))""",
            "number | string",
            "a",
        ),
    ],
    "guards": [
        (  # the body of an arm may write
            """(let x (ref (some zero))
                      (match x [(arm wildcard (bool false) (read x))
                                (arm (issome y) none (write x nothing (read x)))
                                (arm isnone none (some zero))]))""",
            "Option<i32>",
            "None",
        ),
        ("(let x (ref (some zero)) (var x))", "&mut Option<i32>", "&mut Some(0)"),
    ],
}

NO_CLASSES = "(class Object [] []) (class Object [] [])"

ALLOWED = [
    ("fj", f"(program {NO_CLASSES} (class Object [] []) (cast (type A) (new Object [])))"),
    ("minijava", f"(program {NO_CLASSES} [(declare (arraytype (classtype A)) x null)] (load (var x)))"),
    (
        "ownership",
        "(program (class [(field (type A o p) f)] []) (class [] []) (get (get (new A world world) f) f))",
    ),
    ("dot", "(length null)"),
]

DIVERGING = [
    (
        "fj",
        f"""(program (class Object [] [(method (type A) m (type A) (call (var x) m (var x)))]) {NO_CLASSES}
                     (call (new A []) m (new A [])))""",
    ),
    ("imp", "(program int int (while (bool true) skip) (num 0))"),
]

REJECTED = [
    ("fj", "(program (class B [] []) (class C [] []) (class A [] []) (new Object []))", "cyclic inheritance"),
    ("fj", f"(program {NO_CLASSES} (class Object [] []) (cast (type A) (new B [])))", "cannot be cast"),
    ("imp", "(program int int (while (bool false) (assign x (num 0))) (var x))", "might not have been assigned"),
    ("imp", "(program int int (if (bool false) (assign x (num 0)) skip) (var x))", "might not have been assigned"),
    ("ownership", "(program (class [(field (type A world this) f)] []) (class [] []) null)", "not inside"),
    ("dot", "(new (member top bot))", "does not conform"),
    ("dot", "(let x (member int int) (new int) (as zero (select x)))", "escapes"),
    ("guards", "(let x (ref nothing) (match x [(arm wildcard (bool true) zero)]))", "do not cover"),
]


def load(name):
    module, _, variant = name.partition(":")
    return getattr(import_module(f"tcverify.languages.{module}"), variant.replace("-", "_") or "language")


def repair_of(name):
    return load(name.partition(":")[0])


def syntax_of(language):
    return compile_grammar(language.grammar, language.width, language.limits)


def program_of(language, text):
    return build(read_program(text, syntax_of(language)))


@pytest.mark.parametrize("name", WITNESSES)
def test_variant_accepts_a_program_that_goes_wrong(name):
    text, failure, shown = WITNESSES[name]
    language = load(name)
    program = program_of(language, text)
    language.typecheck(program)
    with pytest.raises(Stuck, match=failure):
        language.evaluate(program)
    assert shown in language.show(program)


@pytest.mark.parametrize("name", WITNESSES)
def test_repair_rejects_the_witness_inside_its_default_bounds(name):
    language = repair_of(name)
    tree = read_program(WITNESSES[name][0], syntax_of(language))
    assert fits(tree, language.depth, language.size)
    with pytest.raises(IllTyped):
        language.typecheck(build(tree))


@pytest.mark.parametrize("name", FEATURES)
def test_every_constructor_is_accepted_run_and_shown(name):
    language = load(name)
    syntax = syntax_of(language)
    used = set()
    for text, type_, value in FEATURES[name]:
        tree = read_program(text, syntax)
        program = build(tree)
        assert str(language.typecheck(program)) == type_
        assert str(language.evaluate(program)) == value
        assert language.show(program)
        used |= {node[0] for node in subtrees(tree)}
    assert set(syntax.constructors) - used == set()


@pytest.mark.parametrize(("name", "text"), ALLOWED, ids=[name for name, _ in ALLOWED])
def test_allowed_error_is_well_typed(name, text):
    language = load(name)
    program = program_of(language, text)
    language.typecheck(program)
    with pytest.raises(language.allowed):
        language.evaluate(program)


@pytest.mark.parametrize(("name", "text"), DIVERGING, ids=[name for name, _ in DIVERGING])
def test_well_typed_program_may_diverge(name, text):
    language = load(name)
    program = program_of(language, text)
    language.typecheck(program)
    with pytest.raises(RecursionError):
        language.evaluate(program)


@pytest.mark.parametrize(("name", "text", "reason"), REJECTED, ids=[f"{name}: {why}" for name, _, why in REJECTED])
def test_rejection_names_its_reason(name, text, reason):
    language = load(name)
    program = program_of(language, text)
    with pytest.raises(IllTyped, match=reason):
        language.typecheck(program)
    assert language.show(program)


@pytest.mark.parametrize(
    "name",
    [
        "imp:no-definite-assignment",
        "ownership:leaked-owner",
        "typescript:bivariant-methods",
        "typescript:invented-optional",
        "guards:writing-guard",
    ],
)
@pytest.mark.slow
def test_search_finds_the_hole(name):
    language = load(name)
    if name in FRAGMENTS:  # far quicker to search than the whole grammar
        language = replace(load(FRAGMENTS[name]), typecheck=language.typecheck)
    program = check(language, engine="symbolic", timeout=300).counterexample
    language.typecheck(program)
    with pytest.raises(Stuck):
        language.evaluate(program)
    with pytest.raises(IllTyped):
        repair_of(name).typecheck(program)


@pytest.mark.parametrize("name", ["dot", "ownership", "typescript:methods", "typescript:fields", "guards"])
@pytest.mark.slow
def test_repair_passes_on_its_default_bounds(name):
    assert check(load(name), engine="symbolic", timeout=300).verdict == "no-counterexample"
