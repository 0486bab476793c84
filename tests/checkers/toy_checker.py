"""A checker for a sliver of Python. It takes a float for an int, and its argument makes it misbehave in other ways."""

import re
import sys
import time

mode, files = sys.argv[1], [word for word in sys.argv if word.endswith(".py")][1:]
if mode == "--version":
    sys.exit(print("toy 1.2"))
if mode == "silent":
    sys.exit(0)
if mode == "garbled":
    sys.exit("something is amiss")
if mode == "asleep":
    time.sleep(1000)
LITERALS = {"0": "int", '"a"': "str", "0.5": "int" if mode.startswith("unsound") else "float"}
NEEDS = {"upper": "str", "bit_length": "int"}
errors, types = 0, {}


def type_of(text):
    return LITERALS.get(text) or types.get(text) or types.get(text[5:-1])


for file in files:
    with open(file) as stream:
        lines = [line.strip() for line in stream]
    if mode == "crashing" and any("= same(" in line for line in lines):
        sys.exit("INTERNAL ERROR")
    if mode == "hanging" and any("= same(" in line for line in lines):
        time.sleep(1000)
    if "(" in lines:
        print(f"{file}:{lines.index('(') + 1}: error: syntax")
        sys.exit(2)
    for number, line in enumerate(lines, 1):
        is_wrong = False
        if found := re.fullmatch(r"(\w+)(?:: (\w+))? = (.*)", line):
            types[found[1]] = type_of(found[3])
            is_wrong = found[2] not in (None, types[found[1]])
        elif found := re.fullmatch(r"(\w+)\.(\w+)\(\)", line):
            is_wrong = types[found[1]] != NEEDS[found[2]]
        elif found := re.fullmatch(r"reveal_type\((\w+)\)", line):
            print(f"{file}:{number}: is {types[found[1]]}")
        if is_wrong or mode == "contrary":
            errors += 1
            print(f"{file}:{number}: error: mismatch")
sys.exit(bool(errors))
