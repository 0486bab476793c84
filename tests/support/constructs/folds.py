"""Functions of a whole term. Some see a subterm only through calls on it, and some only seem to."""

from constructs.common import Leaf, Pair, Var

VISITED = []


def size(term):
    return 1 + size(term.left) + size(term.right) if isinstance(term, Pair) else 1


def height(term):
    return 1 + max(height(term.left), height(term.right)) if isinstance(term, Pair) else 0


def count(term, name):
    match term:
        case Pair(left, right):
            return count(left, name) + count(right, "y")
        case Var(found):
            return int(found == name)
    raise LookupError(f"{term} has no {name}")


def outcomes_that_go_together(term):
    return size(term), height(term)


def errors_and_arguments(term):
    try:
        return count(term, "x")
    except LookupError:
        return count(term.right, "x"), size(term.left)


def trees_as_results(term):
    if isinstance(term, Pair):
        return trees_as_results(term.right) if size(term.left) == 1 else Pair(trees_as_results(term.left), Leaf())
    return Var(term.name * 2) if isinstance(term, Var) else Leaf()


def looking_at_a_grandchild(term):
    match term:
        case Pair(Pair(Var(name), _), right):
            return name, looking_at_a_grandchild(right)
    return size(term)


def comparing_siblings(term):
    return isinstance(term, Pair) and (term.left == term.right or comparing_siblings(term.left))


def returning_a_subterm(term):
    return returning_a_subterm(term.left) if isinstance(term, Pair) else term


def counting_visits(term):
    VISITED.append(0)
    if isinstance(term, Pair):
        counting_visits(term.left)
        counting_visits(term.right)
    return len(VISITED)


def running_out_of_fuel(term):
    return size(Pair(term, Leaf()))


FOLDED = [size, outcomes_that_go_together, errors_and_arguments, trees_as_results]
NOT_FOLDED = [looking_at_a_grandchild, comparing_siblings, returning_a_subterm, counting_visits, running_out_of_fuel]
