"""A Scott Adams game file (.dat or .sao), read as ScottFree 1.14 reads it."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from tcverify import UsageError
from tcverify.files import decode

GO, GET, DROP = 1, 10, 18
CARRIED, NOWHERE = -1, 0
FLAGS, SPARES = 32, 16
CHAIN = 73

#: What each operation takes from its action's queue of arguments.
ARGUMENTS = {
    **dict.fromkeys((52, 53, 55, 59, 74), ("item",)),
    **dict.fromkeys((58, 60), ("flag",)),
    **dict.fromkeys((72, 75), ("item", "item")),
    **dict.fromkeys((79, 82, 83, 89), ("number",)),
    54: ("room",),
    62: ("item", "number"),
    81: ("spare counter",),
    87: ("saved room",),
}
_TESTED = {**dict.fromkeys((1, 2, 3, 5, 6, 12, 13, 14, 17, 18), "item"), 8: "flag", 9: "flag"}
_TOKEN = re.compile(r'"(?:[^"]|"")*"|[^\s"]+|"')
_LARGEST_FILE = 4 << 20
#: The games are older than Unicode: a byte that is not UTF-8 is a letter of Latin-1.
_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}


class Action(NamedTuple):
    number: int
    verb: int
    #: For an automatic action, whose verb is 0, this is its chance in percent.
    noun: int
    #: Each test's code and its subject.
    tests: tuple[tuple[int, int], ...]
    arguments: tuple[int, ...]
    operations: tuple[int, ...]


class Room(NamedTuple):
    exits: tuple[int, ...]
    text: str


class Item(NamedTuple):
    text: str
    #: What the built-in GET and DROP call it, if anything.
    word: str
    start: int


class Game(NamedTuple):
    carrying_limit: int
    start: int
    treasures: int
    word_length: int
    lamp_turns: int
    treasure_room: int
    actions: tuple[Action, ...]
    verbs: tuple[str, ...]
    nouns: tuple[str, ...]
    rooms: tuple[Room, ...]
    messages: tuple[str, ...]
    items: tuple[Item, ...]


def message_of(operation: int) -> int:
    """The message that an operation shows, or 0."""
    return operation if operation <= 51 else operation - 50 if operation >= 102 else 0


def read_game(path: str) -> Game:
    try:
        with open(path, "rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot load {path}: {error.strerror}") from None
    if len(data) > _LARGEST_FILE:
        raise UsageError(f"cannot load {path}: it is over {_LARGEST_FILE >> 20} MB, too large for a game")
    return _Reader(path, decode(data, "surrogateescape").translate(_LATIN_1)).game()


class _Reader:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.tokens = _TOKEN.finditer(text)
        self.offset = 0
        #: How many there are of each thing that the file can refer to.
        self.counts = {"flag": FLAGS, "spare counter": SPARES, "saved room": SPARES}

    def fail(self, cause: str) -> NoReturn:
        line = self.text.count("\n", 0, self.offset) + 1
        raise UsageError(f"cannot load {self.path}: line {line}: {cause}")

    def token(self, what: str) -> str:
        match = next(self.tokens, None)
        if match is None:
            self.offset = len(self.text.rstrip())
            self.fail(f"the file ends where {what} should be; is it truncated?")
        self.offset = match.start()
        return match[0]

    def integer(self, what: str, least: int | None = None) -> int:
        token = self.token(what)
        if not re.fullmatch(r"[-+]?[0-9]{1,9}", token):
            self.fail(f"expected a number for {what}, not {token[:30]!a}")
        if least is not None and int(token) < least:
            self.fail(f"{what} is {token}, but must be at least {least}")
        return int(token)

    def string(self, what: str) -> str:
        token = self.token(what)
        if token == '"':
            self.fail(f"the quote that opens {what} is never closed; is the file truncated?")
        if not token.startswith('"'):
            self.fail(f"expected quoted text for {what}, not {token[:30]!a}")
        return token[1:-1].replace('""', '"').replace("`", '"')

    def require(self, thing: str, number: int, user: str) -> int:
        if thing in self.counts and not 0 <= number < self.counts[thing]:
            self.fail(f"{user} refers to {thing} {number}, but the last {thing} is {self.counts[thing] - 1}")
        return number

    def game(self) -> Game:
        self.integer("the header")
        items, actions, words, rooms = (
            self.integer(f"the {thing} count", -1) + 1 for thing in ("item", "action", "word", "room")
        )
        self.counts |= {"item": items, "room": rooms}
        limit = self.integer("the carrying limit", -1)
        start = self.require("room", self.integer("the start room"), "the start")
        treasures = self.integer("the number of treasures", 0)
        word_length = self.integer("the word length", 1)
        lamp_turns = self.integer("the lamp's turns", -1)
        self.counts["message"] = self.integer("the message count", -1) + 1
        header = limit, start, treasures, word_length, lamp_turns, self.integer("the treasure room")
        table = tuple(self.action(number) for number in range(actions))
        pairs = [(self.string(f"verb {number}"), self.string(f"noun {number}")) for number in range(words)]
        game = Game(
            *header,
            table,
            tuple(verb for verb, _ in pairs),
            tuple(noun for _, noun in pairs),
            tuple(self.room(number) for number in range(rooms)),
            tuple(self.string(f"message {number}") for number in range(self.counts["message"])),
            tuple(self.item(number) for number in range(items)),
        )
        for number in range(actions):
            self.string(f"the comment on action {number}")
        for what in ("the version", "the adventure's number"):  # a third number may follow, which nothing reads
            self.integer(what)
        return game

    def action(self, number: int) -> Action:
        name = f"action {number}"
        verb, noun = divmod(self.integer(name, 0), 150)
        tests, arguments = [], []
        for _ in range(5):
            subject, code = divmod(self.integer(name, 0), 20)
            if code:
                tests.append((code, self.require(_TESTED.get(code, "number"), subject, name)))
            else:
                arguments.append(subject)
        operations = [operation for _ in range(2) for operation in divmod(self.integer(name, 0), 150) if operation]
        queue = list(arguments)
        for operation in operations:
            if 90 <= operation <= 101 or operation >= 150:
                self.fail(f"{name} has operation {operation}, which is undefined")
            if message_of(operation):
                self.require("message", message_of(operation), name)
            for thing in ARGUMENTS.get(operation, ()):
                if not queue:
                    self.fail(f"{name} has too few arguments for operation {operation}")
                self.require(thing, queue.pop(0), name)
        return Action(number, verb, noun, tuple(tests), tuple(arguments), tuple(operations))

    def room(self, number: int) -> Room:
        name = f"an exit of room {number}"
        exits = tuple(self.require("room", self.integer(name), name) for _ in range(6))
        return Room(exits, self.string(f"the description of room {number}"))

    def item(self, number: int) -> Item:
        text, start = self.string(f"item {number}"), self.integer(f"the location of item {number}")
        named = re.fullmatch(r"([^/]*)/([^/]*)(?:/.*)?", text, re.DOTALL)  # the closing slash is optional
        return Item(named[1] if named else text, named[2].strip() if named else "", CARRIED if start == 255 else start)
