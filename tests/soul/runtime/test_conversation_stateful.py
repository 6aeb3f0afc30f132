"""Any sequence of a conversation's operations leaves what a plain list of turns says it should."""

import asyncio
import itertools
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import anyio
import pytest
from anyio.from_thread import start_blocking_portal
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from soulmem import Block, ConflictError, ModelError, UsageError
from soulmem.cluster import open_worker
from soulmem.store import events, open_store
from tests.support.souls import blueprint, logged, texts, value

pytestmark = [pytest.mark.hypothesis, pytest.mark.slow]

# A turn "fails" before it speaks. It "breaks" or is "interrupted" after it has spoken.
endings = st.sampled_from(["ends", "ends", "fails", "breaks", "interrupted"])
picks = st.integers(0, 99)
guards = st.none() | st.integers(1, 3)


@dataclass(frozen=True)
class Message:
    id: str
    text: str  # No two messages have the same text, so it also tells an edit from its original.


@dataclass(frozen=True)
class Exchange:
    """Messages and their reply. What was only heard has no reply."""

    messages: tuple[Message, ...]
    reply: str | None = None
    ending: str = "ends"
    revision: int | None = None
    personas: tuple[str, ...] = ()  # The edits of the persona that its mind holds.


@dataclass(frozen=True)
class Plain:
    """The model of a soul."""

    line: tuple[Exchange, ...] = ()
    personas: tuple[str, ...] = ("I am Ada.",)
    zone: str | None = None

    @property
    def last_turn(self):
        """The index of the last exchange that has a reply."""
        return max((i for i, each in enumerate(self.line) if each.reply), default=None)


class Talker:
    """A blueprint whose every reply is new, and leaves a note, a proposal, a timer and data."""

    def __init__(self):
        self.ending, self.numbers = "ends", itertools.count()
        self.blueprint = blueprint(self.talk, Block("summary"), on_new_input="merge")
        self.blueprint.subprocess(self.summarize)

    async def talk(self, memory, turn):
        if self.ending == "fails":
            raise ModelError("It failed.")
        await turn.say(reply := f"r{next(self.numbers)}")
        if self.ending == "breaks":
            raise ModelError("It broke off.")
        if self.ending == "interrupted":
            await anyio.sleep_forever()
        turn.data["last"] = reply
        turn.schedule("main", after=10**6, key=reply)
        blocks, _ = memory.blocks.append("human", reply).propose("student", reply)
        return memory.with_blocks(blocks).with_monologue(reply)

    async def summarize(self, memory, turn):
        return memory.with_blocks(memory.blocks.set("summary", turn.data.get("last", "")))


class Conversation(RuleBasedStateMachine):
    def __init__(self, portal, talker, opener):
        super().__init__()
        self.portal, self.talker = portal, talker
        self.opener = partial(opener, f"soul-{next(talker.numbers)}")
        self.stack = ExitStack()
        self.reopen()
        self.plain, self.tries, self.lost = Plain(), [], []
        self.moves = 0  # How often anything was said, heard or taken back.
        self.seen = []  # After each step: the revision, `moves` and `plain`.

    def teardown(self):
        self.stack.close()

    def call(self, function, *arguments, **keywords):
        return self.portal.call(partial(function, *arguments, **keywords))

    def new_message(self, id=None):
        number = next(self.talker.numbers)
        return Message(id or f"id{number}", f"m{number}")

    def move_to(self, *line):
        self.plain, self.moves = replace(self.plain, line=line), self.moves + 1

    def run_turn(self, stream, messages, ending):
        """Read a turn to its ending, and return the exchange that it would leave."""

        async def read():
            async with stream:
                said = None
                try:
                    said = await anext(stream)
                    if ending == "interrupted":
                        assert await self.soul.interrupt()
                    reply = await stream.result()
                except ModelError:
                    assert ending in ("fails", "breaks")
                    assert (await self.soul.failures())[-1].heard.endswith(messages[-1].text)
                    return Exchange(messages, said, ending, self.soul.revision)
            assert (ending, reply.interrupted) in [("ends", False), ("interrupted", True)]
            return Exchange(messages, said, ending, reply.revision)

        self.talker.ending = ending
        return self.call(read)

    def keep(self, before, exchange, after=()):
        self.tries.append(exchange := replace(exchange, personas=self.plain.personas))
        self.move_to(*before, exchange, *after)

    def guard(self, steps_back, operation):
        """Return `if_revision` for an earlier step, or False once the operation has refused it."""
        if steps_back is None:
            return None
        revision, moves, _ = self.seen[-steps_back:][0]
        if moves == self.moves:
            return revision
        with pytest.raises(ConflictError, match="not where it was"):
            self.call(operation, if_revision=revision)
        return False

    def alternatives(self):
        if (index := self.plain.last_turn) is None:
            return []
        live = self.plain.line[index]
        same = (each for each in self.tries if each.messages[-1] == live.messages[-1])
        return [each for each in same if each == live or each.ending != "breaks"]

    @rule(ending=endings, again=st.booleans())
    def send(self, ending, again):
        message = self.lost.pop() if again and self.lost else self.new_message()
        stream = self.call(self.soul.stream, message.text, id=message.id)
        exchange = self.run_turn(stream, (message,), ending)
        if ending == "fails":
            assert self.soul.revision == self.seen[-1][0]
            self.lost.append(message)
        else:
            self.keep(self.plain.line, exchange)

    @rule(count=st.integers(2, 3))
    def send_a_burst(self, count):
        messages, self.talker.ending = [self.new_message() for _ in range(count)], "ends"

        async def send():
            return await asyncio.gather(*(self.soul.send(m.text, id=m.id) for m in messages))

        answered = zip(self.call(send), messages, strict=True)
        for reply, pairs in itertools.groupby(answered, lambda pair: pair[0]):
            burst = tuple(message for _, message in pairs)
            self.keep(self.plain.line, Exchange(burst, reply.text, "ends", reply.revision))

    @rule()
    def hear(self):
        message = self.new_message()
        self.call(self.soul.hear, message.text)
        self.move_to(*self.plain.line, Exchange((message,)))

    @precondition(lambda self: self.plain.last_turn is not None)
    @rule(pick=picks, ending=endings)
    def edit(self, pick, ending):
        line = self.plain.line
        places = [(i, n) for i, e in enumerate(line) if e.reply for n in range(len(e.messages))]
        index, nth = places[-1 - pick % len(places)]
        message = self.new_message(line[index].messages[nth].id)
        stream = self.call(self.soul.stream_edit, message.id, message.text)
        exchange = self.run_turn(stream, (*line[index].messages[:nth], message), ending)
        if ending in ("ends", "interrupted"):
            self.keep(line[:index], exchange)

    @precondition(lambda self: self.plain.last_turn is not None)
    @rule(ending=endings, steps_back=guards)
    def regenerate(self, ending, steps_back):
        if (seen := self.guard(steps_back, self.soul.regenerate)) is False:
            return
        line, index = self.plain.line, self.plain.last_turn
        stream = self.call(self.soul.stream_regenerate, if_revision=seen)
        exchange = self.run_turn(stream, line[index].messages, ending)
        if ending == "ends":
            self.keep(line[:index], exchange, line[index + 1 :])

    @precondition(lambda self: len(self.alternatives()) > 1)
    @rule(pick=picks, steps_back=guards)
    def choose(self, pick, steps_back):
        line, index, tries = self.plain.line, self.plain.last_turn, self.alternatives()
        chosen = tries[pick % len(tries)]
        choose = partial(self.soul.choose, chosen.revision)
        if (seen := self.guard(steps_back, choose)) is not False:
            self.call(choose, if_revision=seen)
            if chosen != line[index]:
                self.move_to(*line[:index], chosen, *line[index + 1 :])
                personas = dict.fromkeys(chosen.personas + self.plain.personas)
                self.plain = replace(self.plain, personas=tuple(personas))

    @rule(steps_back=guards)
    def undo(self, steps_back):
        if (seen := self.guard(steps_back, self.soul.undo)) is False:
            return
        if self.plain.line:
            self.call(self.soul.undo, if_revision=seen)
            self.move_to(*self.plain.line[:-1])
        else:
            with pytest.raises(UsageError, match="no turn to take back"):
                self.call(self.soul.undo)

    @rule(pick=picks)
    def rewind(self, pick):
        revision, _, self.plain = self.seen[-1 - pick % len(self.seen)]
        self.call(self.soul.rewind, revision)
        self.moves += 1

    @rule(zone=st.sampled_from([None, "Europe/Oslo"]), is_zone=st.booleans())
    def change_by_hand(self, zone, is_zone):
        if is_zone:
            self.call(self.soul.set_zone, zone)
            self.plain = replace(self.plain, zone=zone)
        else:
            self.call(self.soul.edit_block, "persona", text := self.new_message().text)
            self.plain = replace(self.plain, personas=(*self.plain.personas, text))

    @rule()
    def reopen(self):
        self.stack.close()
        self.soul = self.stack.enter_context(self.portal.wrap_async_context_manager(self.opener()))

    @invariant()
    def the_soul_agrees_with_the_model(self):
        soul, plain = self.soul, self.plain
        self.call(soul.idle)
        said = [t for e in plain.line for t in (*(m.text for m in e.messages), e.reply) if t]
        assert texts(soul) == said
        assert self.call(logged, soul, *events.MESSAGES) == said
        ended = [each.reply for each in plain.line if each.reply and each.ending == "ends"]
        assert value(soul, "human").split() == ended
        assert {timer.key for timer in soul.mind.timers} == set(ended)
        assert [proposal.content for proposal in soul.memory.blocks.proposals] == ended[-1:]
        assert [*soul.mind.data.values()] == value(soul, "summary").split() == ended[-1:]
        assert (value(soul, "persona"), soul.zone) == (plain.personas[-1], plain.zone)
        assert [(r.number, r.said, r.live) for r in self.call(soul.alternatives)] == [
            (each.revision, each.reply, each in plain.line) for each in self.alternatives()
        ]
        self.seen.append((soul.revision, self.moves, plain))


def check(location, examples, *, workers=False):
    talker = Talker()
    with start_blocking_portal() as portal, ExitStack() as stack:

        def enter(manager):
            return stack.enter_context(portal.wrap_async_context_manager(manager))

        if workers:
            enter(open_worker(talker.blueprint, store=location))
        opener = partial(talker.blueprint.open, store=enter(open_store(location)), workers=workers)
        run_state_machine_as_test(
            lambda: Conversation(portal, talker, opener),
            settings=settings(
                max_examples=examples,
                stateful_step_count=30,
                deadline=None,
                derandomize=True,
                suppress_health_check=[HealthCheck.too_slow],
            ),
        )


def test_conversation_agrees_with_a_plain_model(location):
    check(location, 10 if "://" in location else 30)


def test_conversation_on_workers_agrees_with_a_plain_model(postgres_url):
    check(postgres_url, 2, workers=True)
