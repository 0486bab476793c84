"""Lists, pairs and a fold, with subtyping and joins, over tagged tuples. The evaluator substitutes."""

from __future__ import annotations

from dataclasses import replace

from tcverify import Grammar, IllTyped, Language, Stuck


def node(tag):
    def make(*fields):
        return (tag, *fields)

    make.__name__ = tag
    return make


num, var, lam, app, nil, cons, fold, pair, fst, snd, succ, let = map(
    node, ["num", "var", "lam", "app", "nil", "cons", "fold", "pair", "fst", "snd", "succ", "let"]
)
nat, top, arrow, lst, prod = map(node, ["nat", "top", "arrow", "lst", "prod"])
NAT, TOP, BOT = ("nat",), ("top",), ("bot",)

grammar = Grammar(
    "term",
    term=[
        (num, "n"),
        (var, "x"),
        (lam, "x", "type", "term"),
        (app, "term", "term"),
        (nil,),
        (cons, "term", "term"),
        (fold, "term", "term", "x", "x", "term"),
        (pair, "term", "term"),
        (fst, "term"),
        (snd, "term"),
        (succ, "term"),
        (let, "x", "term", "term"),
    ],
    type=[(nat,), (top,), (arrow, "type", "type"), (lst, "type"), (prod, "type", "type")],
    n=[0],
    x=["a", "b", "c"],
)


class Checker:
    def check(self, term):
        return self.infer(term, ())

    def infer(self, term, env):
        tag, *f = term
        if tag == "num":
            return NAT
        if tag == "nil":
            return lst(BOT)
        if tag == "var":
            for name, type_ in env:
                if name == f[0]:
                    return type_
            raise IllTyped("unbound")
        if tag == "lam":
            return arrow(f[1], self.infer(f[2], ((f[0], f[1]), *env)))
        if tag == "let":
            return self.infer(f[2], ((f[0], self.infer(f[1], env)), *env))
        if tag == "pair":
            return prod(self.infer(f[0], env), self.infer(f[1], env))
        if tag == "cons":
            return lst(self.join(self.infer(f[0], env), self.parts(f[1], "lst", env)[0]))
        if tag == "fold":
            (item,), start = self.parts(f[0], "lst", env), self.infer(f[1], env)
            return self.fold(item, start, f[2], f[3], f[4], env)
        if tag == "app":
            param, result = self.parts(f[0], "arrow", env)
            self.need(self.infer(f[1], env), param)
            return result
        if tag == "succ":
            self.need(self.infer(f[0], env), NAT)
            return NAT
        return self.parts(f[0], "prod", env)[tag == "snd"]

    def fold(self, item, start, head, total, body, env):
        self.need(self.infer(body, ((total, start), (head, item), *env)), start)
        return start

    def parts(self, term, tag, env):
        type_ = self.infer(term, env)
        if type_[0] != tag:
            raise IllTyped(f"expected {tag}")
        return type_[1:]

    def need(self, sub, sup):
        if not self.subtype(sub, sup):
            raise IllTyped("not a subtype")

    def subtype(self, sub, sup):
        if sub == BOT or sup == TOP:
            return True
        if sub[0] != sup[0]:
            return False
        if sub[0] == "arrow":
            return self.subtype(sup[1], sub[1]) and self.subtype(sub[2], sup[2])
        return all(map(self.subtype, sub[1:], sup[1:]))

    def join(self, left, right):
        if self.subtype(left, right):
            return right
        if self.subtype(right, left):
            return left
        if left[0] == right[0] == "prod":
            return self.join_pairs(left, right)
        return TOP

    def join_pairs(self, left, right):
        return prod(self.join(left[1], right[1]), self.join(left[2], right[2]))


def subst(term, name, value):
    tag, *f = term
    if tag == "var":
        return value if f[0] == name else term
    if tag == "lam":
        return term if f[0] == name else lam(f[0], f[1], subst(f[2], name, value))
    if tag == "let":
        return let(f[0], subst(f[1], name, value), f[2] if f[0] == name else subst(f[2], name, value))
    if tag == "fold":
        body = f[4] if name in f[2:4] else subst(f[4], name, value)
        return fold(subst(f[0], name, value), subst(f[1], name, value), f[2], f[3], body)
    return term if tag == "num" else (tag, *[subst(each, name, value) for each in f])


def evaluate(term):
    tag, *f = term
    if tag in ("num", "nil", "lam"):
        return term
    if tag in ("pair", "cons"):
        return tag, evaluate(f[0]), evaluate(f[1])
    if tag == "let":
        return evaluate(subst(f[2], f[0], evaluate(f[1])))
    if tag == "var":
        raise Stuck("free variable")
    first = evaluate(f[0])
    if tag == "succ" and first[0] == "num":
        return num(first[1] + 1)
    if tag in ("fst", "snd") and first[0] == "pair":
        return first[1 + (tag == "snd")]
    if tag == "app" and first[0] == "lam":
        return evaluate(subst(first[3], first[1], evaluate(f[1])))
    if tag == "fold" and first[0] in ("nil", "cons"):
        total = evaluate(f[1])
        while first[0] == "cons":
            total, first = evaluate(subst(subst(f[4], f[3], total), f[2], first[1])), first[2]
        return total
    raise Stuck(f"{tag} of {first[0]}")


language = Language(grammar=grammar, typecheck=Checker().check, evaluate=evaluate, about="lists and folds")


class WideningFold(Checker):
    def fold(self, item, start, head, total, body, env):
        return self.join(start, self.infer(body, ((total, start), (head, item), *env)))


class HalfJoin(Checker):
    def join_pairs(self, left, right):
        return prod(self.join(left[1], right[1]), left[2])


class SwappedBinders(Checker):
    def fold(self, item, start, head, total, body, env):
        self.need(self.infer(body, ((head, item), (total, start), *env)), start)
        return start


widening_fold = replace(language, typecheck=WideningFold().check, about="a fold's total may widen")
half_join = replace(language, typecheck=HalfJoin().check, about="the join of pairs keeps the first's second part")
swapped_binders = replace(language, typecheck=SwappedBinders().check, about="a fold's two binders shadow the wrong way")
