"""Scott Adams adventures as systems: `tcverify reach game.dat` finds a shortest win, and `tcverify run` plays."""

from __future__ import annotations

import os
import re
from functools import partial

from tcverify import System, UsageError

from . import telling
from .game import Game, read_game
from .moves import Moves
from .rules import DICE, LUCKY, WON, Goal, Rules, State

#: With `load`, this claims the files that have these suffixes.
SUFFIXES = ".dat", ".sao"

_VARIANT = re.compile(r"(?:(message|room|item)-(\d{1,9})(?:-|$))?(?:(lucky|never|always)|(dice)(?:-(\d{1,9}))?)?")
_GOALS = {"message": "show message {}", "room": "get to room {}", "item": "carry item {}"}
_CHANCES = {
    "lucky": "chance events happen only where a move says +N",
    "never": "chance events never happen",
    "always": "chance events always happen",
    "dice": "seeded dice decide chance events",
}


def won(state: State) -> bool:
    return state.phase == WON


def load(path: str, variant: str | None = None) -> System:
    """The game in a file. A variant names a goal, a reading of chance, or both, as in `message-12-never`."""
    game = read_game(path)
    goal, chance, dice = _options(game, path, (variant or "").replace("_", "-"))
    rules = Rules(game, goal, chance)
    moves, before = Moves(rules), rules.start(dice)
    openings = moves.openings(before)
    start = openings[0][1] if len(openings) == 1 else before
    winnable = goal.kind != "treasures" or game.treasures > 0
    if winnable:
        treasures = "treasures" if game.treasures > 1 else "treasure"
        aim = _GOALS.get(goal.kind, f"store {game.treasures} {treasures}").format(goal.number)
        aim = f"a Scott Adams adventure: {aim}"
        if rules.events or chance != LUCKY:
            aim += f"; {_CHANCES[chance]}"
    else:
        aim = f"the game has no treasures, so name a goal, as in {path}:message-7, :room-3 or :item-2"
    return System(
        start,
        moves.grammar(start),
        rules.step,
        goal=won if winnable else None,
        about=aim,
        show=partial(telling.summary, rules),
        read=rules.words.read,
        write=rules.words.write,
        choices=moves.choices,
        intro=telling.introduce(rules, before, start is not before),
        narrate=partial(telling.narrate, rules),
        review=partial(moves.review, start),
    )


def _options(game: Game, path: str, variant: str) -> tuple[Goal, str, int]:
    parts = _VARIANT.fullmatch(variant)
    if parts is None:
        raise UsageError(
            f"a game has no variant {variant}. Name a goal (message-N, room-N or item-N), a reading of chance "
            f"(lucky, never, always or dice-SEED), or both, as in {path}:room-3-never"
        )
    goal = Goal(parts[1], int(parts[2])) if parts[1] else Goal()
    first = 1 if goal.kind == "message" else 0
    last = len({"message": game.messages, "room": game.rooms}.get(goal.kind, game.items)) - 1
    if parts[1] and not first <= goal.number <= last:
        raise UsageError(f"{path} has no {goal.kind} {goal.number}; its last is {last}")
    return goal, parts[3] or (DICE if parts[4] else LUCKY), int(parts[5] or 0)


system = load(os.path.join(os.path.dirname(__file__), "lighthouse.dat"))
