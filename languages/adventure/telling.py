"""What the player is told."""

from __future__ import annotations

from .game import CARRIED, message_of
from .rules import LOST, OPENING, PLAYING, WON, Rules, State, Turn
from .words import DIRECTIONS, Move


class Narrator(Turn):
    """A turn that keeps what is said during it."""

    def __init__(self, rules: Rules, state: State, noun: int = 0) -> None:
        super().__init__(rules, state)
        self.noun, self.text = noun, ""
        #: The room that the player has last been told of, and whether it was dark.
        self.seen = None if state.phase == OPENING else (self.room, self.is_dark())

    def play(self, move: Move) -> None:
        super().play(move)
        if self.phase == PLAYING and self.seen != (self.room, self.is_dark()):
            self.look()

    def say(self, text: str) -> None:
        self.text += text + "\n"

    def show(self, operation: int) -> None:
        match operation:
            case 64 | 76:
                self.look()
            case 65:
                self.say(f"I've stored {self.stored()} of {self.game.treasures} treasures.")
            case 66:
                self.say(f"I'm carrying: {self.items_at(CARRIED) or 'nothing'}")
            case 71:
                self.say("To save the game, keep the inputs: they replay it.")
            case 78:
                self.text += f"{self.counter} "
            case 84:
                self.text += self.rules.words.noun(self.noun)
            case 85:
                self.text += self.rules.words.noun(self.noun) + "\n"
            case 86:
                self.text += "\n"
            case _ if message_of(operation):
                self.say(self.game.messages[message_of(operation)])

    def look(self) -> None:
        self.seen = self.room, self.is_dark()
        if self.is_dark():
            self.say("It is too dark to see.")
            return
        exits, text = self.game.rooms[self.room]
        self.say(text[1:] if text.startswith("*") else f"I'm in a {text}")
        self.say(f"Exits: {', '.join(name for name, room in zip(DIRECTIONS, exits, strict=True) if room) or 'none'}")
        if here := self.items_at(self.room):
            self.say(f"I can see: {here}")

    def items_at(self, place: int) -> str:
        return ", ".join(item.text for item, at in zip(self.game.items, self.places, strict=True) if at == place)


def introduce(rules: Rules, start: State, opened: bool) -> str:
    """The first room, and what happens before the first command unless chance has yet to decide that."""
    narrator = Narrator(rules, start)
    if opened:
        narrator.open(())
    narrator.look()
    return narrator.text.strip()


def narrate(rules: Rules, state: State, move: Move) -> str:
    narrator = Narrator(rules, state, move.command.noun)
    narrator.play(move)
    if narrator.phase in (WON, LOST):
        narrator.say("Well done." if narrator.phase == WON else "The game is over.")
    return narrator.text.strip()


def summary(rules: Rules, state: State) -> str:
    """A state in one line."""
    room = " ".join(rules.game.rooms[state.room].text.removeprefix("*").split())
    carried = Narrator(rules, state).items_at(CARRIED)
    parts = room if len(room) <= 40 else room[:39] + "…", carried and f"carrying {carried}"
    ending = state.phase if state.phase in (WON, LOST) else ""
    return "; ".join(filter(None, (*parts, ending))) or f"room {state.room}"
