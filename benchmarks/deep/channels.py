"""Processes that talk over linear channels, each typed by a two-party protocol in the manner of Honda.

`Fork` makes a channel and gives one end to each of two processes, which share no other. The network is therefore a
tree, and cannot deadlock. An end may itself be sent. Communication is synchronous, and a program goes wrong if some
process is left waiting for ever.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import count, permutations
from typing import Literal, NamedTuple

from tcverify import IllTyped, Language, Stuck

Name = Literal["x", "y", "z"]


@dataclass(frozen=True)
class Int:
    pass


@dataclass(frozen=True)
class End:
    pass


@dataclass(frozen=True)
class Message:
    direction: Literal["!", "?"]
    payload: Type
    rest: Protocol


@dataclass(frozen=True)
class Choice:
    direction: Literal["!", "?"]  # ! chooses, ? offers
    left: Protocol
    right: Protocol


Protocol = End | Message | Choice
Type = Int | Protocol


@dataclass(frozen=True)
class Num:
    value: int


@dataclass(frozen=True)
class Var:
    name: Name


@dataclass(frozen=True)
class Stop:
    pass


@dataclass(frozen=True)
class Send:
    channel: Name
    value: Num | Var
    then: Process


@dataclass(frozen=True)
class Receive:
    channel: Name
    name: Name
    then: Process


@dataclass(frozen=True)
class Select:
    channel: Name
    side: Literal["left", "right"]
    then: Process


@dataclass(frozen=True)
class Offer:
    channel: Name
    left: Process
    right: Process


@dataclass(frozen=True)
class Fork:
    channel: Name
    protocol: Protocol  # as the child sees it
    child: Process
    parent: Process


Process = Stop | Send | Receive | Select | Offer | Fork
Context = dict[str, Type]
OPPOSITE = {"!": "?", "?": "!"}


def free_names(process: Process) -> set[str]:
    match process:
        case Send(channel, Var(name), then):
            return {channel, name} | free_names(then)
        case Send(channel, _, then) | Select(channel, _, then):
            return {channel} | free_names(then)
        case Receive(channel, name, then):
            return {channel} | (free_names(then) - {name})
        case Offer(channel, left, right):
            return {channel} | free_names(left) | free_names(right)
        case Fork(channel, _, child, parent):
            return (free_names(child) | free_names(parent)) - {channel}
    return set()


def linear(type_: Type) -> bool:
    return isinstance(type_, Message | Choice)


class Checker:
    """Γ ⊢ P, with one method for each form of process."""

    def check(self, program: Process) -> None:
        self.process(program, {})

    def process(self, process: Process, context: Context) -> None:
        getattr(self, type(process).__name__.lower())(process, context)

    def stop(self, process: Stop, context: Context) -> None:
        if any(map(linear, context.values())):
            raise IllTyped("a protocol is unfinished")

    def send(self, process: Send, context: Context) -> None:
        message = self.expect(process.channel, Message, "!", context)
        if isinstance(process.value, Num):
            actual = Int()
        elif process.value.name == process.channel:
            raise IllTyped("a channel is sent over itself")
        else:
            actual, context = self.use(process.value.name, context)
        if actual != message.payload:
            raise IllTyped("the payload has the wrong type")
        self.process(process.then, context | {process.channel: message.rest})

    def receive(self, process: Receive, context: Context) -> None:
        message = self.expect(process.channel, Message, "?", context)
        self.process(process.then, self.bind(process.name, message.payload, context | {process.channel: message.rest}))

    def select(self, process: Select, context: Context) -> None:
        choice = self.expect(process.channel, Choice, "!", context)
        self.process(process.then, context | {process.channel: choice.left if process.side == "left" else choice.right})

    def offer(self, process: Offer, context: Context) -> None:
        choice = self.expect(process.channel, Choice, "?", context)
        self.process(process.left, context | {process.channel: choice.left})
        self.process(process.right, context | {process.channel: choice.right})

    def fork(self, process: Fork, context: Context) -> None:
        taken = free_names(process.child) - {process.channel}
        child = {name: type_ for name, type_ in context.items() if name in taken}
        parent = {name: type_ for name, type_ in context.items() if name not in taken or not linear(type_)}
        self.process(process.child, self.bind(process.channel, process.protocol, child))
        self.process(process.parent, self.bind(process.channel, self.dual(process.protocol), parent))

    def expect(self, channel: Name, form: type, direction: str, context: Context) -> Message | Choice:
        protocol = context.get(channel)
        if not isinstance(protocol, form) or protocol.direction != direction:
            raise IllTyped(f"the protocol of {channel} does not allow this")
        return protocol

    def bind(self, name: Name, type_: Type, context: Context) -> Context:
        if name in context and linear(context[name]):
            raise IllTyped(f"the unfinished channel {name} is hidden")
        return context | {name: type_}

    def use(self, name: Name, context: Context) -> tuple[Type, Context]:
        """The type of a variable, and the context that is left once its value has been given away."""
        if name not in context:
            raise IllTyped(f"{name} is not available")
        return context[name], self.consume(name, context)

    def consume(self, name: Name, context: Context) -> Context:
        return {other: type_ for other, type_ in context.items() if other != name or not linear(type_)}

    def dual(self, type_: Type) -> Type:
        if isinstance(type_, Message):
            return self.dual_message(type_)
        return self.dual_choice(type_) if isinstance(type_, Choice) else type_

    def dual_message(self, message: Message) -> Message:
        return Message(OPPOSITE[message.direction], message.payload, self.dual(message.rest))

    def dual_choice(self, choice: Choice) -> Choice:
        return Choice(OPPOSITE[choice.direction], self.dual(choice.left), self.dual(choice.right))


class Endpoint(NamedTuple):
    channel: int
    is_child: bool


class Thread(NamedTuple):
    process: Process
    env: dict[str, int | Endpoint]


class Scheduler:
    def __init__(self) -> None:
        self.waiting: list[Thread] = []
        self.channels = count()

    def start(self, process: Process, env: dict[str, int | Endpoint]) -> None:
        if isinstance(process, Fork):
            channel = next(self.channels)
            self.start(process.child, env | {process.channel: Endpoint(channel, True)})
            self.start(process.parent, env | {process.channel: Endpoint(channel, False)})
        elif not isinstance(process, Stop):
            if not isinstance(env[process.channel], Endpoint):
                raise Stuck(f"{process.channel} is not a channel")
            self.waiting.append(Thread(process, env))

    def rendezvous(self) -> tuple[Thread, Thread]:
        """Take a speaker and a listener that wait at the two ends of a channel."""
        for speaker, listener in permutations(self.waiting, 2):
            here, there = speaker.env[speaker.process.channel], listener.env[listener.process.channel]
            forms = type(speaker.process), type(listener.process)
            if there == Endpoint(here.channel, not here.is_child) and forms in ((Send, Receive), (Select, Offer)):
                self.waiting.remove(speaker)
                self.waiting.remove(listener)
                return speaker, listener
        raise Stuck("deadlock")


def run(program: Process) -> None:
    scheduler = Scheduler()
    scheduler.start(program, {})
    while scheduler.waiting:
        (output, here), (input_, there) = scheduler.rendezvous()
        scheduler.start(output.then, here)
        if isinstance(output, Select):
            scheduler.start(input_.left if output.side == "left" else input_.right, there)
        else:
            value = output.value.value if isinstance(output.value, Num) else here[output.value.name]
            scheduler.start(input_.then, there | {input_.name: value})


language = Language(grammar=Process, typecheck=Checker().check, evaluate=run, about="linear channels with protocols")


class ShallowChoice(Checker):
    def dual_choice(self, choice: Choice) -> Choice:
        return Choice(OPPOSITE[choice.direction], choice.left, choice.right)


class DualPayload(Checker):
    def dual_message(self, message: Message) -> Message:
        return Message(OPPOSITE[message.direction], self.dual(message.payload), self.dual(message.rest))


class KeptAfterSending(Checker):
    def consume(self, name: Name, context: Context) -> Context:
        return context


shallow_choice = replace(language, typecheck=ShallowChoice().check, about="duality stops at the branches of a choice")
dual_payload = replace(language, typecheck=DualPayload().check, about="duality also turns the payload round")
kept_after_sending = replace(
    language, typecheck=KeptAfterSending().check, about="a channel stays in the context of the process that sends it"
)

READS, WRITES = Message("?", Int(), End()), Message("!", Int(), End())
READ_X, READ_Y, WRITE_Y = Receive("x", "z", Stop()), Receive("y", "z", Stop()), Send("y", Num(0), Stop())
WITNESSES = {
    "shallow_choice": Fork("x", Choice("!", READS, End()), Select("x", "left", READ_X), Offer("x", READ_X, Stop())),
    "dual_payload": Fork(
        "x",
        Message("!", WRITES, End()),
        Fork("y", READS, READ_Y, Send("x", Var("y"), Stop())),
        Receive("x", "y", READ_Y),
    ),
    "kept_after_sending": Fork(
        "x",
        Message("!", READS, End()),
        Fork("y", WRITES, WRITE_Y, Send("x", Var("y"), READ_Y)),
        Receive("x", "y", READ_Y),
    ),
}
