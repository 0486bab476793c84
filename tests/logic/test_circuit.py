"""Circuits keep their meaning as they are simplified, and the prover answers as a truth table would."""

import itertools
import random

import pytest

from tcverify.logic.circuit import FALSE, TRUE, Circuit
from tcverify.logic.prover import Effort, GaveUp, Prover
from tcverify.logic.solvers import SOLVERS


class Formulas:
    """Random guards over a one-hot choice and some free inputs, each with its truth table as a mask of worlds."""

    def __init__(self, seed, choices=3, count=150):
        chance, circuit = random.Random(seed), Circuit()
        free = [circuit.fresh() for _ in range(3)]
        labels = circuit.one_hot(choices, free[0])
        self.circuit, self.inputs = circuit, free + labels
        self.worlds = [
            {*itertools.compress(free, values), *chosen}
            for values in itertools.product([False, True], repeat=3)
            for chosen in ([[label] for label in labels] if values[0] else [[]])
        ]
        self.everywhere = (1 << len(self.worlds)) - 1
        self.tables = [(TRUE, self.everywhere)]
        self.tables += [(g, sum(1 << i for i, world in enumerate(self.worlds) if g in world)) for g in self.inputs]
        for _ in range(count):
            (a, x), (b, y), (c, z) = (self.pick(chance) for _ in range(3))
            self.tables.append(
                chance.choice(
                    [
                        (circuit.both(a, b), x & y),
                        (circuit.either(a, b), x | y),
                        (circuit.all_of([a, b, c]), x & y & z),
                        (circuit.any_of([a, b, c]), x | y | z),
                        (circuit.choose(a, b, c), x & y | ~x & z),
                    ]
                )
            )

    def pick(self, chance):
        guard, table = chance.choice(self.tables[: chance.choice([8, 20, None])])
        return chance.choice([(guard, table), (-guard, self.everywhere ^ table)])

    def world_of(self, model):
        return 1 << self.worlds.index({guard for guard in self.inputs if model(guard)})


@pytest.mark.parametrize("seed", range(10))
def test_simplified_guards_keep_their_meaning(seed):
    formulas = Formulas(seed, count=600)
    for index, world in enumerate(formulas.worlds):
        for guard in world:
            formulas.circuit.sample(guard, 1 << index)
        for guard, table in formulas.tables[::50]:  # signatures must follow samples that come later
            assert formulas.circuit.signature(guard) >> index & 1 == table >> index & 1
    for guard, table in formulas.tables:
        assert formulas.circuit.signature(guard) & formulas.everywhere == table


def test_plain_simplifications_make_no_gate():
    circuit = Circuit()
    a, b = circuit.fresh(), circuit.fresh()
    first, second = circuit.one_hot(2, TRUE)
    left, right = circuit.both(a, b), circuit.both(a, -b)
    gates = len(circuit.gates)
    assert circuit.both(b, a) == circuit.both(left, a) == left
    assert circuit.both(a, -a) == circuit.both(left, -b) == circuit.both(first, second) == FALSE
    assert circuit.either(left, right) == circuit.choose(b, a, a) == a
    assert circuit.any_of([a, b, -a]) == circuit.all_of([]) == TRUE
    assert len(circuit.gates) == gates


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("choices", [3, 12])
def test_the_prover_finds_a_model_just_when_there_is_one(solver, choices):
    formulas, chance = Formulas(choices, choices), random.Random(0)
    prover, answers = Prover(formulas.circuit, solver, Effort()), set()
    for _ in range(150):
        (a, x), (b, y) = formulas.pick(chance), formulas.pick(chance)
        model = prover.find([a, b])
        assert formulas.world_of(model) & x & y if model else not x & y
        answers.add(model is None)
    assert answers == {True, False}


@pytest.mark.parametrize("solver", SOLVERS)
def test_find_each_reaches_a_new_target_each_time_and_leaves_no_trace(solver):
    circuit = Circuit()
    labels = circuit.one_hot(5, TRUE)
    prover = Prover(circuit, solver, Effort())
    reached = [[each for each in labels if model(each)] for model in prover.find_each(labels[:4], [-labels[0]], 1000)]
    assert sorted(reached) == [[each] for each in labels[1:4]]
    assert not list(prover.find_each(labels[:1], [labels[1]], 1000))
    assert prover.find([labels[4]])


@pytest.mark.parametrize("solver", SOLVERS)
def test_giving_up_is_not_taken_for_a_proof(solver):
    circuit = Circuit()
    pigeons = [circuit.one_hot(6, TRUE) for _ in range(7)]
    clashes = [circuit.both(a[hole], b[hole]) for a, b in itertools.combinations(pigeons, 2) for hole in range(6)]
    prover, apart = Prover(circuit, solver, Effort()), -circuit.any_of(clashes)
    with pytest.raises(GaveUp):
        prover.find([apart], conflicts=1)
    assert prover.find([apart]) is None
