"""The language of Pierce's *Types and Programming Languages*, chapters 9 to 16, with algorithmic subtyping.

It has functions, `let`, recursion, pairs, sums, records and references. The branches of `if` and `case` are joined.
Each variant gets one rule slightly wrong, in a way that takes a fair-sized program to show.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, assert_never

from tcverify import IllTyped, Language, Stuck, lark_parser

Name = Literal["x", "y"]
Label = Literal["a", "b"]


@dataclass(frozen=True)
class Top:
    def __str__(self) -> str:
        return "Top"


@dataclass(frozen=True)
class Bool:
    def __str__(self) -> str:
        return "Bool"


@dataclass(frozen=True)
class Nat:
    def __str__(self) -> str:
        return "Nat"


@dataclass(frozen=True)
class Arrow:
    param: Type
    result: Type

    def __str__(self) -> str:
        return f"({self.param} → {self.result})"


@dataclass(frozen=True)
class Product:
    first: Type
    second: Type

    def __str__(self) -> str:
        return f"({self.first} × {self.second})"


@dataclass(frozen=True)
class Sum:
    left: Type
    right: Type

    def __str__(self) -> str:
        return f"({self.left} + {self.right})"


@dataclass(frozen=True)
class Fields:
    """The type of a record."""

    fields: tuple[tuple[Label, Type], ...]

    def __str__(self) -> str:
        return "{" + ", ".join(f"{label}: {type_}" for label, type_ in self.fields) + "}"


@dataclass(frozen=True)
class Reference:
    content: Type

    def __str__(self) -> str:
        return f"Ref {self.content}"


Type = Top | Bool | Nat | Arrow | Product | Sum | Fields | Reference
#: The empty record serves as the unit type.
UNIT = Fields(())


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Lam:
    param: Name
    annotation: Type
    body: Term


@dataclass(frozen=True)
class Rec:
    """A function that may call itself by `name`."""

    name: Name
    param: Name
    annotation: Type
    result: Type
    body: Term


@dataclass(frozen=True)
class App:
    function: Term
    argument: Term


@dataclass(frozen=True)
class Let:
    name: Name
    bound: Term
    body: Term


@dataclass(frozen=True)
class True_: ...


@dataclass(frozen=True)
class False_: ...


@dataclass(frozen=True)
class If:
    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True)
class Zero: ...


@dataclass(frozen=True)
class Succ:
    arg: Term


@dataclass(frozen=True)
class Pred:
    arg: Term


@dataclass(frozen=True)
class IsZero:
    arg: Term


@dataclass(frozen=True)
class Pair:
    first: Term
    second: Term


@dataclass(frozen=True)
class Fst:
    pair: Term


@dataclass(frozen=True)
class Snd:
    pair: Term


@dataclass(frozen=True)
class Inl:
    content: Term
    right: Type


@dataclass(frozen=True)
class Inr:
    left: Type
    content: Term


@dataclass(frozen=True)
class Case:
    scrutinee: Term
    left_name: Name
    left: Term
    right_name: Name
    right: Term


@dataclass(frozen=True)
class Record:
    fields: tuple[tuple[Label, Term], ...]


@dataclass(frozen=True)
class Get:
    record: Term
    label: Label


@dataclass(frozen=True)
class Ref:
    content: Term


@dataclass(frozen=True)
class Deref:
    cell: Term


@dataclass(frozen=True)
class Assign:
    cell: Term
    content: Term


Functions = Var | Lam | Rec | App | Let
Arithmetic = True_ | False_ | If | Zero | Succ | Pred | IsZero
Term = Functions | Arithmetic | Pair | Fst | Snd | Inl | Inr | Case | Record | Get | Ref | Deref | Assign
Context = dict[str, Type]


class Checker:
    def check(self, program: Term) -> Type:
        return self.type_of(program, {})

    def type_of(self, term: Term, context: Context) -> Type:
        match term:
            case Var(name):  # T-Var
                if name not in context:
                    raise IllTyped(f"{name} is unbound")
                return context[name]
            case Lam(param, annotation, body):  # T-Abs
                return Arrow(well_formed(annotation), self.type_of(body, {**context, param: annotation}))
            case Rec(name, param, annotation, result, body):  # T-Rec
                function = Arrow(well_formed(annotation), well_formed(result))
                self.expect(self.type_of(body, self.recursive_context(context, name, param, function)), result)
                return function
            case App(function, argument):  # T-App
                callee = self.type_of(function, context)
                if not isinstance(callee, Arrow):
                    raise IllTyped(f"expected a function, found {callee}")
                self.expect(self.type_of(argument, context), callee.param)
                return callee.result
            case Let(name, bound, body):  # T-Let
                return self.type_of(body, {**context, name: self.type_of(bound, context)})
            case True_() | False_():  # T-True, T-False
                return Bool()
            case If(condition, then, otherwise):  # T-If
                self.expect(self.type_of(condition, context), Bool())
                return self.join(self.type_of(then, context), self.type_of(otherwise, context))
            case Zero():  # T-Zero
                return Nat()
            case Succ(arg) | Pred(arg):  # T-Succ, T-Pred
                self.expect(self.type_of(arg, context), Nat())
                return Nat()
            case IsZero(arg):  # T-IsZero
                self.expect(self.type_of(arg, context), Nat())
                return Bool()
            case Pair(first, second):  # T-Pair
                return Product(self.type_of(first, context), self.type_of(second, context))
            case Fst(pair) | Snd(pair):  # T-Proj1, T-Proj2
                product = self.type_of(pair, context)
                if not isinstance(product, Product):
                    raise IllTyped(f"expected a pair, found {product}")
                return product.first if isinstance(term, Fst) else product.second
            case Inl(content, right):  # T-Inl
                return Sum(self.type_of(content, context), well_formed(right))
            case Inr(left, content):  # T-Inr
                return Sum(well_formed(left), self.type_of(content, context))
            case Case(scrutinee):  # T-Case
                sum_ = self.type_of(scrutinee, context)
                if not isinstance(sum_, Sum):
                    raise IllTyped(f"expected a sum, found {sum_}")
                return self.type_of_arms(term, sum_, context)
            case Record(fields):  # T-Rcd
                require_distinct([label for label, _ in fields])
                return Fields(tuple((label, self.type_of(field, context)) for label, field in fields))
            case Get(record, label):  # T-Proj
                found = self.type_of(record, context)
                if not isinstance(found, Fields) or label not in dict(found.fields):
                    raise IllTyped(f"{found} has no field {label}")
                return dict(found.fields)[label]
            case Ref(content):  # T-Ref
                return Reference(self.type_of(content, context))
            case Deref(cell):  # T-Deref
                return content_of(self.type_of(cell, context))
            case Assign(cell, content):  # T-Assign
                self.check_write(content_of(self.type_of(cell, context)), self.type_of(content, context))
                return UNIT

    def recursive_context(self, context: Context, name: Name, param: Name, function: Arrow) -> Context:
        """The parameter hides the function, should they have the same name."""
        return {**context, name: function, param: function.param}

    def type_of_arms(self, case: Case, sum_: Sum, context: Context) -> Type:
        left = self.type_of(case.left, {**context, case.left_name: sum_.left})
        right = self.type_of(case.right, {**context, case.right_name: sum_.right})
        return self.join(left, right)

    def check_write(self, held: Type, written: Type) -> None:
        self.expect(written, held)

    def expect(self, found: Type, expected: Type) -> None:
        if not self.is_subtype(found, expected):
            raise IllTyped(f"expected {expected}, found {found}")

    def is_subtype(self, sub: Type, sup: Type) -> bool:
        match sub, sup:
            case _, Top():  # S-Top
                return True
            case Arrow(), Arrow():
                return self.is_subarrow(sub, sup)
            case Product(), Product():  # S-Prod
                return self.is_subtype(sub.first, sup.first) and self.is_subtype(sub.second, sup.second)
            case Sum(), Sum():
                return self.is_subsum(sub, sup)
            case Fields(), Fields():
                return self.is_subrecord(dict(sub.fields), dict(sup.fields))
            case Reference(), Reference():
                return self.is_subreference(sub, sup)
        return sub == sup  # S-Refl

    def is_subarrow(self, sub: Arrow, sup: Arrow) -> bool:  # S-Arrow
        return self.is_subtype(sup.param, sub.param) and self.is_subtype(sub.result, sup.result)

    def is_subsum(self, sub: Sum, sup: Sum) -> bool:  # S-Sum
        return self.is_subtype(sub.left, sup.left) and self.is_subtype(sub.right, sup.right)

    def is_subrecord(self, sub: dict[Label, Type], sup: dict[Label, Type]) -> bool:  # S-Rcd
        return all(label in sub and self.is_subtype(sub[label], type_) for label, type_ in sup.items())

    def is_subreference(self, sub: Reference, sup: Reference) -> bool:  # S-Ref
        return self.is_subtype(sub.content, sup.content) and self.is_subtype(sup.content, sub.content)

    def join(self, one: Type, other: Type) -> Type:
        """The least common supertype."""
        match one, other:
            case Arrow(), Arrow():
                return self.join_arrows(one, other)
            case Product(), Product():
                return Product(self.join(one.first, other.first), self.join(one.second, other.second))
            case Sum(), Sum():
                return Sum(self.join(one.left, other.left), self.join(one.right, other.right))
            case Fields(), Fields():
                theirs = dict(other.fields)
                return Fields(tuple((k, self.join(type_, theirs[k])) for k, type_ in one.fields if k in theirs))
            case Reference(), Reference():
                return self.join_references(one, other)
        return one if one == other else Top()

    def join_arrows(self, one: Arrow, other: Arrow) -> Type:
        param = self.meet(one.param, other.param)
        return Top() if param is None else Arrow(param, self.join(one.result, other.result))

    def join_references(self, one: Reference, other: Reference) -> Type:
        return one if self.is_subreference(one, other) and self.is_subreference(other, one) else Top()

    def meet(self, one: Type, other: Type) -> Type | None:
        """A common subtype, if one is a subtype of the other or both are records."""
        if isinstance(one, Fields) and isinstance(other, Fields):
            return self.meet_records(dict(one.fields), dict(other.fields))
        return one if self.is_subtype(one, other) else other if self.is_subtype(other, one) else None

    def meet_records(self, one: dict[Label, Type], other: dict[Label, Type]) -> Type | None:
        """It has the fields of both."""
        fields = {**one, **other}
        for label in one:
            if label in other:
                common = self.meet(one[label], other[label])
                if common is None:
                    return None
                fields[label] = common
        return Fields(tuple(fields.items()))


def content_of(type_: Type) -> Type:
    if not isinstance(type_, Reference):
        raise IllTyped(f"expected a reference, found {type_}")
    return type_.content


def well_formed(type_: Type) -> Type:
    """The type, if none of its records repeats a label."""
    match type_:
        case Arrow(one, other) | Product(one, other) | Sum(one, other):
            well_formed(one)
            well_formed(other)
        case Reference(content):
            well_formed(content)
        case Fields(fields):
            require_distinct([label for label, _ in fields])
            for _, field in fields:
                well_formed(field)
    return type_


def require_distinct(labels: list[Label]) -> None:
    if len(set(labels)) < len(labels):
        raise IllTyped("a label is repeated")


class CovariantRef(Checker):
    def is_subreference(self, sub: Reference, sup: Reference) -> bool:
        """Right for reading, but not for writing."""
        return self.is_subtype(sub.content, sup.content)


class CovariantParam(Checker):
    def is_subarrow(self, sub: Arrow, sup: Arrow) -> bool:
        """The parameters are compared the same way round as the results."""
        return self.is_subtype(sub.param, sup.param) and self.is_subtype(sub.result, sup.result)


class HalfSum(Checker):
    def is_subsum(self, sub: Sum, sup: Sum) -> bool:
        """One side is enough, as if a sum were a union."""
        return self.is_subtype(sub.left, sup.left) or self.is_subtype(sub.right, sup.right)


class FirstField(Checker):
    def is_subrecord(self, sub: dict[Label, Type], sup: dict[Label, Type]) -> bool:
        """The loop returns at the first field."""
        for label, type_ in sup.items():
            return label in sub and self.is_subtype(sub[label], type_)
        return True


class JoinedParams(Checker):
    def join_arrows(self, one: Arrow, other: Arrow) -> Type:
        """The parameters are joined, like the results."""
        return Arrow(self.join(one.param, other.param), self.join(one.result, other.result))


class JoinedRefs(Checker):
    def join_references(self, one: Reference, other: Reference) -> Type:
        """The join goes under `Ref`, as it does under a product."""
        return Reference(self.join(one.content, other.content))


class CarelessMeet(Checker):
    def meet_records(self, one: dict[Label, Type], other: dict[Label, Type]) -> Type | None:
        """Of two fields with one label, the second is taken."""
        return Fields(tuple({**one, **other}.items()))


class LeakyCase(Checker):
    def type_of_arms(self, case: Case, sum_: Sum, context: Context) -> Type:
        """The first arm's variable stays in scope in the second."""
        context = {**context, case.left_name: sum_.left}
        left = self.type_of(case.left, context)
        right = self.type_of(case.right, {**context, case.right_name: sum_.right})
        return self.join(left, right)


class HiddenParam(Checker):
    def recursive_context(self, context: Context, name: Name, param: Name, function: Arrow) -> Context:
        """The function hides the parameter, though the evaluator has it the other way."""
        return {**context, param: function.param, name: function}


class BackwardsWrite(Checker):
    def check_write(self, held: Type, written: Type) -> None:
        """The two types are the wrong way round."""
        self.expect(held, written)


@dataclass(frozen=True)
class Closure:
    #: The name by which the body calls the function, if it is recursive.
    name: Name | None
    param: Name
    body: Term
    environment: Environment


@dataclass(frozen=True)
class Tagged:
    is_left: bool
    content: Value


@dataclass(eq=False)
class Cell:
    content: Value


Value = bool | int | Closure | tuple["Value", "Value"] | Tagged | dict[Label, "Value"] | Cell
Environment = dict[str, Value]


def run(program: Term) -> Value:
    return evaluate(program, {})


def evaluate(term: Term, environment: Environment) -> Value:
    match term:
        case Var(name):
            if name not in environment:
                raise Stuck(f"{name} is unbound")
            return environment[name]
        case Lam(param, _, body):
            return Closure(None, param, body, environment)
        case Rec(name, param, _, _, body):
            return Closure(name, param, body, environment)
        case App(function, argument):
            closure, value = evaluate(function, environment), evaluate(argument, environment)
            if not isinstance(closure, Closure):
                raise Stuck("call of something that is not a function")
            scope = closure.environment if closure.name is None else {**closure.environment, closure.name: closure}
            return evaluate(closure.body, {**scope, closure.param: value})
        case Let(name, bound, body):
            return evaluate(body, {**environment, name: evaluate(bound, environment)})
        case True_() | False_():
            return isinstance(term, True_)
        case If(condition, then, otherwise):
            test = evaluate(condition, environment)
            if not isinstance(test, bool):
                raise Stuck("if on something that is not a boolean")
            return evaluate(then if test else otherwise, environment)
        case Zero():
            return 0
        case Succ(arg):
            return as_number(evaluate(arg, environment)) + 1
        case Pred(arg):
            return max(as_number(evaluate(arg, environment)) - 1, 0)
        case IsZero(arg):
            return as_number(evaluate(arg, environment)) == 0
        case Pair(first, second):
            return evaluate(first, environment), evaluate(second, environment)
        case Fst(pair) | Snd(pair):
            value = evaluate(pair, environment)
            if not isinstance(value, tuple):
                raise Stuck("projection from something that is not a pair")
            return value[0] if isinstance(term, Fst) else value[1]
        case Inl(content=content) | Inr(content=content):
            return Tagged(isinstance(term, Inl), evaluate(content, environment))
        case Case(scrutinee, left_name, left, right_name, right):
            value = evaluate(scrutinee, environment)
            if not isinstance(value, Tagged):
                raise Stuck("case on something that is not a sum")
            name, arm = (left_name, left) if value.is_left else (right_name, right)
            return evaluate(arm, {**environment, name: value.content})
        case Record(fields):
            return {label: evaluate(field, environment) for label, field in fields}
        case Get(record, label):
            value = evaluate(record, environment)
            if not isinstance(value, dict) or label not in value:
                raise Stuck(f"there is no field {label}")
            return value[label]
        case Ref(content):
            return Cell(evaluate(content, environment))
        case Deref(cell):
            return as_cell(evaluate(cell, environment)).content
        case Assign(cell, content):
            target = as_cell(evaluate(cell, environment))
            target.content = evaluate(content, environment)
            return {}


def as_number(value: Value) -> int:
    if isinstance(value, bool) or not isinstance(value, int):
        raise Stuck("arithmetic on something that is not a number")
    return value


def as_cell(value: Value) -> Cell:
    if not isinstance(value, Cell):
        raise Stuck("use of something that is not a reference")
    return value


def show(term: Term) -> str:
    match term:
        case Var(name):
            return name
        case Lam(param, annotation, body):
            return f"λ{param}:{annotation}. {show(body)}"
        case Rec(name, param, annotation, result, body):
            return f"rec {name}({param}:{annotation}):{result}. {show(body)}"
        case App(function, argument):
            return f"{show(function) if isinstance(function, App) else show_operand(function)} {show_operand(argument)}"
        case Let(name, bound, body):
            return f"let {name} = {show(bound)} in {show(body)}"
        case True_():
            return "true"
        case False_():
            return "false"
        case If(condition, then, otherwise):
            return f"if {show(condition)} then {show(then)} else {show(otherwise)}"
        case Zero():
            return "0"
        case Succ(arg) | Pred(arg) | IsZero(arg) | Ref(arg):
            return f"{type(term).__name__.lower()} {show_operand(arg)}"
        case Pair(first, second):
            return f"({show(first)}, {show(second)})"
        case Fst(pair):
            return f"{show_operand(pair)}.1"
        case Snd(pair):
            return f"{show_operand(pair)}.2"
        case Inl(content, right):
            return f"inl {show_operand(content)} as _ + {right}"
        case Inr(left, content):
            return f"inr {show_operand(content)} as {left} + _"
        case Case(scrutinee, left_name, left, right_name, right):
            return f"case {show(scrutinee)} of inl {left_name} => {show(left)} | inr {right_name} => {show(right)}"
        case Record(fields):
            return "{" + ", ".join(f"{label} = {show(field)}" for label, field in fields) + "}"
        case Get(record, label):
            return f"{show_operand(record)}.{label}"
        case Deref(cell):
            return f"!{show_operand(cell)}"
        case Assign(cell, content):
            return f"{show_operand(cell)} := {show_operand(content)}"
    assert_never(term)


def show_operand(term: Term) -> str:
    is_closed = isinstance(term, Var | True_ | False_ | Zero | Pair | Fst | Snd | Record | Get)
    return show(term) if is_closed else f"({show(term)})"


NOTATION = r"""
    ?start: term
    ?term: ("λ" | "\\") NAME ":" type "." term -> lam
         | "rec" NAME "(" NAME ":" type ")" ":" type "." term -> rec
         | "let" NAME "=" term "in" term -> let
         | "if" term "then" term "else" term -> if
         | "inl" atom "as" "_" "+" simple -> inl
         | "inr" atom "as" simple "+" "_" -> inr
         | "case" term "of" "inl" NAME "=>" term "|" "inr" NAME "=>" term -> case
         | call ":=" term -> assign
         | call
    ?call: call atom -> app
         | "succ" atom -> succ
         | "pred" atom -> pred
         | "iszero" atom -> iszero
         | "ref" atom -> ref
         | "!" atom -> deref
         | atom
    ?atom: NAME -> var
         | "true" -> true
         | "false" -> false
         | "0" -> zero
         | "(" term "," term ")" -> pair
         | atom "." "1" -> fst
         | atom "." "2" -> snd
         | "{" values "}" -> record
         | atom "." NAME -> get
         | "(" term ")"
    values: (value ("," value)*)? -> tuple
    value: NAME "=" term -> tuple

    ?type: operand ("→" | "->") type -> arrow
         | operand
    ?operand: simple ("×" | "*") simple -> product
            | simple "+" simple -> sum
            | simple
    ?simple: "Top" -> top
           | "Bool" -> bool
           | "Nat" -> nat
           | "{" members "}" -> fields
           | "Ref" simple -> reference
           | "(" type ")"
    members: (member ("," member)*)? -> tuple
    member: NAME ":" type -> tuple
"""
parse = lark_parser(NOTATION, Term, Type, inr=lambda content, left: Inr(left, content))

language = Language(
    grammar=Term,
    typecheck=Checker().check,
    evaluate=run,
    show=show,
    parse=parse,
    about="functions, recursion, pairs, sums, records, references, and subtyping with joins",
)

covariant_ref = replace(language, typecheck=CovariantRef().check, about="Ref is covariant")
covariant_param = replace(language, typecheck=CovariantParam().check, about="a function's parameter is covariant")
half_sum = replace(language, typecheck=HalfSum().check, about="a sum is a subtype if either side is")
first_field = replace(language, typecheck=FirstField().check, about="record subtyping stops at the first field")
joined_params = replace(language, typecheck=JoinedParams().check, about="the join of arrows joins their parameters")
joined_refs = replace(language, typecheck=JoinedRefs().check, about="the join of two Refs is the Ref of the join")
careless_meet = replace(language, typecheck=CarelessMeet().check, about="the meet of records ignores clashing fields")
leaky_case = replace(language, typecheck=LeakyCase().check, about="the first arm's variable leaks into the second")
hidden_param = replace(language, typecheck=HiddenParam().check, about="a recursive function hides its parameter")
backwards_write = replace(language, typecheck=BackwardsWrite().check, about="assignment tests subtyping backwards")
