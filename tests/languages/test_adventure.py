"""The Scott Adams interpreter, on games of our own."""

import random
import re
import shlex
from pathlib import Path

import pytest
from games import action, game_text
from tcverify.languages import adventure
from tcverify.languages.adventure.game import ARGUMENTS, read_game

import tcverify
from tcverify import UsageError
from tcverify.model.hints import Discarded
from tcverify.model.syntax import build
from tcverify.systems.inputs import Inputs

LIGHTHOUSE = Path(adventure.__file__).with_name("lighthouse.dat").read_text()
SCORE, RUB, PULL = 3, 8, 9
ROOMS = [((2, 0, 0, 0, 0, 0), "hall"), ((0, 1, 0, 0, 0, 0), "yard"), ((0,) * 6, "*Limbo")]
ITEMS = [("Key/KEY/", -1), ("Rope/ROP/", 1), ("*Pearl*/PEA/", 2), *[("Dust", 0)] * 6, ("Lamp/LAM/", 0)]


@pytest.fixture
def game(tmp_path):
    def load(actions, variant=None, **header):
        path = tmp_path / "game.dat"
        path.write_text(game_text(actions, ROOMS, ITEMS, [f"message {n}" for n in range(60)], **header))
        return adventure.load(str(path), variant)

    return load


def play(system, *moves):
    state = system.initial
    for move in moves:
        state = system.step(state, system.read(move))
    return state


#: A test's code, its opposite, a subject for which it passes after the set-up below, and one for which it fails.
TESTS = [(1, 6, 0, 1), (2, 5, 1, 0), (3, 12, 0, 2), (3, 12, 1, 3), (4, 7, 1, 2), (8, 9, 5, 6), (13, 14, 2, 4)]
TESTS += [(15, 16, 3, 2), (17, 18, 1, 3), (19, None, 3, 4)]


@pytest.mark.parametrize(("code", "opposite", "passing", "failing"), TESTS)
def test_each_condition(game, code, opposite, passing, failing):
    def passes(code, x):
        set_up = action(PULL, 0, [], [5, 3, 3, 2], [58, 79, 62])
        return play(game([set_up, action(RUB, 0, [(code, x)], [], [67])]), "pull", "rub").flags[0]

    assert passes(code, passing) and not passes(code, failing)
    assert opposite is None or (passes(opposite, failing) and not passes(opposite, passing))


def test_the_conditions_on_holding_anything(game):
    system = game([action(RUB, 0, [(10, 0)], [1], [79]), action(RUB, 0, [(11, 0)], [2], [79])])
    assert (play(system, "rub").counter, play(system, "drop key", "rub").counter) == (1, 2)


@pytest.mark.parametrize(
    ("operations", "arguments", "holds"),
    [
        ([52], [2], lambda s: s.places[2] == -1),
        ([52, 52, 53], [1, 2, 3], lambda s: s.places[:4] == (-1, -1, 1, 0)),  # the refused argument stays
        ([74, 74, 52], [1, 2, 3], lambda s: s.places[:4] == (-1,) * 4),  # past the limit, nothing is refused
        ([54, 53], [2, 0], lambda s: (s.room, s.places[0]) == (2, 2)),
        ([55, 59], [0, 1], lambda s: s.places[:2] == (0, 0)),
        ([56], [], lambda s: s.flags[15]),
        ([56, 57, 67, 68], [], lambda s: not any(s.flags)),
        ([58, 58, 60], [3, 4, 3], lambda s: s.flags[3:5] == (False, True)),
        ([56, 61], [], lambda s: (s.room, s.flags[15], s.phase) == (3, False, "playing")),
        ([62], [1, 3], lambda s: s.places[1] == 3),
        ([63, 67], [], lambda s: (s.phase, s.flags[0]) == ("lost", False)),
        ([65], [], lambda s: s.phase == "playing"),
        ([53, 65], [2], lambda s: s.phase == "won"),
        ([58, 69], [16], lambda s: (s.places[9], s.flags[16], s.lamp_turns) == (-1, False, 4)),
        ([72], [0, 2], lambda s: s.places[:3] == (2, 1, -1)),
        ([75], [1, 2], lambda s: s.places[1:3] == (2, 2)),
        ([77, 77, 77], [], lambda s: s.counter == -1),
        ([79, 82, 83], [5, 4, 2], lambda s: s.counter == 7),
        ([83], [9], lambda s: s.counter == -1),
        ([80, 54, 80], [2], lambda s: (s.room, s.saved_rooms[16]) == (1, 2)),
        ([79, 81], [5, 2], lambda s: (s.counter, s.spare_counters[2]) == (0, 5)),
        ([87], [4], lambda s: (s.room, s.saved_rooms[4]) == (0, 1)),
        ([89, 79, 70, 88], [7, 8], lambda s: s.counter == 8),
    ],
)
def test_each_operation_that_changes_the_state(game, operations, arguments, holds):
    assert holds(play(game([action(RUB, 0, [], arguments, operations)], limit=2, treasures=1, lamp=5), "rub"))


def test_the_operations_that_show_text(game):
    system = game([action(RUB, 0, [], [], [3, 102, 78, 85]), action(PULL, 0, [], [], [66, 84, 86, 76])])
    assert system.narrate(system.initial, system.read("rub gem")) == "message 3\nmessage 52\n0 pearl"
    explanation = system.narrate(system.initial, system.read("pull rope"))
    assert explanation == "I'm carrying: Key\nrope\nI'm in a hall\nExits: north\nI can see: Rope"


def test_a_chain_tries_each_following_action_up_to_the_next_real_one(game):
    add = [action(0, 0, tests, [n], [82]) for n, tests in ((1, []), (2, [(4, 2)]), (4, []))]
    system = game([action(RUB, 0, [], [], [73]), *add, action(PULL, 0), action(0, 0, [], [8], [82])])
    assert (play(system, "rub").counter, play(system, "pull").counter) == (5, 0)


def test_words_darkness_the_lamp_and_the_built_in_verbs(game):
    system = game([action(RUB, 0, [], [], [56]), action(PULL, 0, [], [], [69])], lamp=3)
    assert play(system, "N", "TAKE GEMSTONE", "walk s", "drop pea").places[2] == 1
    assert play(system, "get all", "north", "drop all").places[:3] == (2, 2, 2)
    assert [play(system, *m).phase for m in (["rub", "e"], ["rub", "n"], ["e"])] == ["lost", "playing", "playing"]
    assert play(system, "rub", "pull", "e").phase == "playing"
    assert [play(system, "pull", *["wait"] * n).flags[16] for n in (1, 2)] == [False, True]


@pytest.mark.parametrize("engine", ["enumerate", "symbolic"])
@pytest.mark.slow
def test_each_reading_of_chance(game, engine):
    actions = [action(0, 50, [(4, 2)], [], [7]), action(0, 10, [(4, 1), (9, 0)], [2], [54, 67])]

    def solve(variant):
        result = tcverify.reach(game(actions, variant), engine=engine, depth=3, timeout=120)
        return result.findings and result.findings[0].extra

    assert len(solve("message-7")["trace"]) == 1 and "needs luck" in solve("message-7")["review"]
    assert solve("item-2")["trace"] == ["+1 get pearl"]
    assert solve("item-2-never")["trace"] == ["go north", "get pearl"]
    assert not solve("message-7-never")
    assert "always happen" in solve("message-7-always")["review"]


def random_actions(rng):
    def one(verb, noun):
        operations = rng.sample([*ARGUMENTS, 56, 57, 61, 65, 67, 68, 69, 73, 77, 80, 1], 2)
        arguments = [rng.randrange(1, 3) for each in operations for _ in ARGUMENTS.get(each, ())]
        return action(verb, noun, [(rng.randrange(1, 20), rng.randrange(3))], arguments, operations)

    verbs = [(0, 40), (RUB, 7), (0, 0), (RUB, 0), (PULL, 12), (1, 0), (10, 12), (0, 100)]
    return [*(one(*each) for each in verbs), action(SCORE, 0, [], [], [65])]


@pytest.mark.parametrize("seed", range(6))
def test_the_moves_offered_lead_wherever_any_typed_move_does(game, seed):
    system = game(random_actions(random.Random(seed)), limit=2, treasures=1, lamp=3)
    words = [
        f"{v} {n}"
        for v in ("go", "rub", "pull", "get", "drop", "score")
        for n in ("", "nor", "sou", "key", "rop", "pea", "lam")
    ]
    typed = [system.read(f"{a} {each} {b}") for each in words for a in ("", "+0") for b in ("", "+0")]
    listed = [build(tree) for tree in Inputs(system).trees()]

    def successors(state, moves):
        found = set()
        for move in moves:
            try:
                found.add(system.step(state, move))
            except Discarded:
                continue
        return {each for each in found if each.phase != "lost"}

    states = [system.initial]
    for state in states:
        offered = successors(state, system.choices(state))
        assert offered == successors(state, typed) == successors(state, listed)
        states += sorted(offered - set(states))[: 25 - len(states)]


@pytest.mark.parametrize("seed", range(4))
def test_the_symbolic_engine_agrees_on_random_games(game, seed):
    system = game(random_actions(random.Random(seed)), limit=2, treasures=1, lamp=3)
    results = [tcverify.reach(system, engine=engine, depth=5, timeout=120) for engine in ("enumerate", "symbolic")]
    first, second = ((each.verdict, [finding.size for finding in each.findings]) for each in results)
    assert first == second


def test_a_game_file_is_solved_and_its_solution_plays(cli, tmp_path):
    (tmp_path / "My Game.DAT").write_text(LIGHTHOUSE)
    ran = cli("reach 'My Game.DAT' --engine enumerate --json --no-pdf --timeout 120")
    (finding,) = ran.json["findings"]
    assert (ran.code, finding["kind"], len(finding["trace"]), finding["minimal"]) == (1, "goal-reached", 18, True)
    played = cli(f"run 'My Game.DAT' {shlex.quote(finding['program'])}")
    assert (played.code, "out rolls a pearl" in played.out, "the goal is reached" in played.out) == (0, True, True)
    assert cli("run 'My Game.DAT' --json", stdin="\n".join(finding["trace"]).encode()).json["outcome"] == "goal-reached"


def test_a_game_without_treasures_can_be_played_but_needs_a_goal_to_be_solved(game, cli):
    game([])
    assert "yard" in cli("run game.dat north").out
    assert "game.dat:message-7" in cli("reach game.dat").err
    assert "its last is 3" in cli("reach game.dat:room-9").err
    assert cli("reach game.dat:room-2 --json --no-pdf").json["findings"][0]["trace"] == ["go north"]
    assert "does not know the verb" in cli("run game.dat xyzzy").err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
def test_a_file_loads_however_it_was_saved(tmp_path, encoding):
    text = LIGHTHOUSE.replace("windy yard", "café `Le\nPhare`")
    (tmp_path / "game.sao").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_game(str(tmp_path / "game.sao")).rooms[2].text == 'café "Le\nPhare"'


def test_every_truncation_is_reported_at_its_last_line(tmp_path):
    for length in range(0, len(LIGHTHOUSE) - 2, 7):
        (tmp_path / "cut.dat").write_text(LIGHTHOUSE[:length])
        with pytest.raises(UsageError, match=f"line {LIGHTHOUSE[:length].rstrip().count(chr(10)) + 1}: "):
            read_game(str(tmp_path / "cut.dat"))


@pytest.mark.parametrize(
    ("line", "text", "cause"),
    [
        (2, "nine", "expected a number for the item count, not 'nine'"),
        (7, "40", "the start refers to room 40, but the last room is 6"),
        (13, "100 1001 0 0 0 0 0 0", "action 0 refers to item 50"),
        (13, "100 0 0 0 0 0 95 0", "operation 95, which is undefined"),
        (13, "100 0 0 0 0 0 40 0", "action 0 refers to message 40"),
        (13, "100 4 4 4 4 4 54 0", "too few arguments"),
        (26, "7", "expected quoted text for verb 0"),
    ],
)
def test_a_malformed_file_gets_its_line_and_the_cause(tmp_path, line, text, cause):
    lines = LIGHTHOUSE.split("\n")
    lines[line - 1] = text
    (tmp_path / "bad.dat").write_text("\n".join(lines))
    with pytest.raises(UsageError, match=f"line {line}: .*{re.escape(cause)}"):
        read_game(str(tmp_path / "bad.dat"))


@pytest.mark.parametrize("spelling", ["Iron key/KEY/", "Iron key/KEY"])
def test_an_items_closing_slash_and_the_last_number_are_optional(tmp_path, spelling):
    text = game_text([action(3, 0, operations=[65])], [((0,) * 6, "hall")], [(spelling, 1)])
    (tmp_path / "game.dat").write_text(text.removesuffix("0\n"))
    assert read_game(str(tmp_path / "game.dat")).items == (("Iron key", "KEY", 1),)
