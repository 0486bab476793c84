"""A small language, and the same checker and evaluator as a command: `python tiny.py checker FAULT...`.

It needs nothing but Python, so that it starts quickly. Each fault is one way in which a real command misbehaves.
"""

import os
import sys
import time


class Wrong(Exception):
    pass


def read(line):
    stack = [[]]
    for token in line.replace("(", " ( ").replace(")", " ) ").split():
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        else:
            stack[-1].append(token)
    return stack[0][0]


def expect(found, wanted):
    if found != wanted:
        raise Wrong("mismatch")
    return found


def type_of(term, context, faults):
    match term:
        case ["num", _]:
            return "int"
        case ["flag", _]:
            return "bool"
        case ["var", name] if name in context:
            return context[name]
        case ["var", _]:
            raise Wrong("mismatch" if "one-kind" in faults else "unbound")
        case ["add", left, right]:
            expect(type_of(left, context, faults), "int")
            return "int" if "lax-add" in faults else expect(type_of(right, context, faults), "int")
        case ["pair", left, right]:
            types = [type_of(left, context, faults), type_of(right, context, faults)]
            return "(both {} {})".format(*(types[::-1] if "swapped" in faults else types))
        case ["let", name, bound, body]:
            inner = {name: type_of(bound, context, faults)}
            if "leak" in faults:
                context |= inner
            return type_of(body, inner | context if "no-shadowing" in faults else context | inner, faults)


def value_of(term, scope):
    match term:
        case ["num", number]:
            return int(number)
        case ["flag", flag]:
            return flag
        case ["var", name]:
            return scope[name]
        case ["add", left, right]:
            values = value_of(left, scope), value_of(right, scope)
            if any(type(each) is not int for each in values):
                raise Wrong("add of something that is not a number")
            return sum(values)
        case ["pair", left, right]:
            return value_of(left, scope), value_of(right, scope)
        case ["let", name, bound, body]:
            return value_of(body, scope | {name: value_of(bound, scope)})


def answer(line, role, faults, context):
    try:
        if role == "evaluator":
            return "allowed pairs" if "pair" in line and "allowed" in faults else f"ok {value_of(read(line), {})}"
        type_ = type_of(read(line), context if "leak" in faults else {}, faults)
        return "ok" if "untyped" in faults else f"ok {type_}"
    except Wrong as error:
        return f"stuck {error}" if role == "evaluator" else "reject" if "untyped" in faults else f"reject {error}"


def misbehave(faults):
    """On a program that has a pair."""
    if "crash" in faults:
        raise KeyError("no rule for pair")
    if "abort" in faults:
        os.abort()
    while "spin" in faults:
        pass
    if "sleep" in faults:
        time.sleep(1000)
    while "flood" in faults:
        print("ok")
    while "flood-errors" in faults:
        sys.stderr.write("x" * 100_000)
    hoard = []
    while "hoard" in faults:
        hoard.append(b"x" * 10**6)
        time.sleep(0.001)
    if "stray" in faults:
        print("DEBUG pair")


def serve(role, faults):
    context = {}
    for line in sys.stdin:
        said = answer(line, role, faults, context)
        if "pair" in line:
            misbehave(faults)
        if "silent" in faults and line.startswith("(add (flag"):
            continue
        if "cancelling" in faults and line.startswith("(add (num 0) (flag true"):
            continue
        if "cancelling" in faults and line.startswith("(add (num 0) (flag false"):
            print(said)
        print(said, flush="unflushed" not in faults)
        if "twice" in faults and line.startswith("(pair (num"):
            print(said, flush="unflushed" not in faults)
        if "once" in faults:
            return
    if "farewell" in faults:
        print("reject")


def check_file(path, faults):
    with open(path) as file:
        text = file.read()
    if "pair" in text and "crash" in faults:
        sys.exit(2)
    said = answer(text, "checker", faults, {})
    if "phrases" not in faults:
        sys.exit(said.startswith("reject"))
    print(said.replace("ok", "type:").replace("reject", "TYPE ERROR"))


if __name__ == "__main__":
    if sys.argv[1] == "file":
        check_file(sys.argv[2], sys.argv[3:])
    else:
        serve(sys.argv[1], sys.argv[2:])
