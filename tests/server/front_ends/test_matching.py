"""Regenerate, edit, continue and new chats, told from the chat that is sent again."""

import pytest

from soulmem import Memory, ProviderError
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel
from tests.server.front_ends.chatting import front_end, in_chat, system
from tests.server.serving import ok, refusal, say, transcript

WITH_AND_WITHOUT_AN_ID = pytest.mark.parametrize("headers", [{}, in_chat("c1")], ids=["", "id"])


@WITH_AND_WITHOUT_AN_ID
@pytest.mark.parametrize("stream", [False, True])
async def test_regenerate_and_edit_replace_the_last_turn(front, headers, stream):
    options = {"headers": headers, "stream": stream}
    start = await front.talk("Hello.", **options)
    for text in ("I live in Olso.", "I live in Olso.", "I live in Osol.", "I live in Oslo."):
        await front.send(*start, text, **options)
    chat = await front.talk("I live in Oslo.", "Thanks.", after=start, **options)
    assert await transcript(front.api, "default") == chat
    assert "Olso" not in front.read()


@WITH_AND_WITHOUT_AN_ID
async def test_edit_of_an_earlier_message_takes_back_the_rest_of_its_chat(front, headers):
    chat = await front.talk("One.", "Two.", *(f"More {n}." for n in range(12)), headers=headers)
    chat = await front.talk("Deux.", "Trois.", after=chat[:2], headers=headers)
    assert await transcript(front.api, "default") == chat


@WITH_AND_WITHOUT_AN_ID
async def test_going_on_from_an_earlier_reply_brings_that_reply_back(front, headers):
    first = await front.talk("Hello.", "A joke?", headers=headers)
    second = await front.send(*first[:3], headers=headers)
    chat = await front.talk("Ha.", after=first, headers=headers)
    assert second not in front.read()
    chat = await front.talk("Ha ha.", after=chat[:4], headers=headers)
    assert await transcript(front.api, "default") == chat


async def test_system_messages_and_a_greeting_do_not_hide_a_regenerate(front):
    greeting = {"role": "assistant", "content": "Welcome."}
    reply = await front.send(system("It is 10:00."), greeting, "Hello.", system("Be brief."))
    for clock in ("It is 10:01.", "It is 10:02."):
        await front.send(system(clock), greeting, "Hello.", reply, "A joke?", system("Be brief."))
    assert await front.heard() == ["Hello.", "A joke?"]


async def test_regenerate_is_recognised_behind_an_integrator_that_redacts():
    ada = Blueprint("Ada")

    @ada.integrator
    async def redact(memory, turn):
        return memory.with_memory(Memory("user", turn.perception.text.replace("4111", "X")))

    async with front_end(ada) as front:
        chat = await front.talk("Card 4111.", "Again: 4111.")
        await front.send(*chat[:3])
        assert len(await front.heard()) == 2
        assert "4111" not in front.read()


async def test_failed_regenerate_or_edit_takes_nothing_back():
    model = FakeModel(["Hi.", "A joke.", ProviderError("down"), ProviderError("down")])
    async with front_end(model=model) as front:
        chat = await front.talk("Hello.", "A joke?")
        for text in ("A joke?", "A poem?"):
            assert refusal(await front.post(*chat[:2], text)) == (502, "model_error")
        assert await transcript(front.api, "default") == chat


async def test_first_message_is_redone_only_where_the_front_end_says_so(front):
    for _ in range(2):
        await front.send("Helo.", headers=in_chat("c1"))
    assert await front.heard() == ["Helo."]
    await front.send("Hello.", headers=in_chat("c1", first=True))
    assert await front.heard() == ["Hello."]
    await front.send("Only the newest message.", headers=in_chat("c1"))
    assert await front.heard() == ["Hello.", "Only the newest message."]


@pytest.mark.parametrize("id", [None, "new", "temporary:tab", "{{CHAT_ID}}"])
async def test_repeated_first_message_with_no_id_of_its_own_is_added(front, id):
    for _ in range(2):
        await front.send("Yes.", headers=in_chat(id, first=True) if id else {})
    assert await front.heard() == ["Yes.", "Yes."]
    assert len(set(await front.heard(field="conversation"))) == 1


async def test_saying_the_same_again_is_no_regenerate():
    async with front_end(model=FakeModel(["Go on."] * 9)) as front:
        chat = await front.talk("Yes.", "Yes.", "Yes.")
        for _ in range(2):  # The front end now has room for the last exchange only.
            await front.send(*chat[-2:], "Yes.")
        assert await front.heard() == ["Yes."] * 5


async def test_examples_before_each_message_are_no_edit(front):
    for text in ("One.", "Two.", "Two."):
        await front.send("An example.", "Its answer.", text)
    assert await front.heard() == ["One.", "Two.", "Two."]


async def test_two_chats_that_begin_alike_do_not_edit_each_other():
    async with front_end(model=FakeModel(["Hello!"] * 2 + ["A.", "B."])) as front:
        one, other = await front.talk("Hi."), await front.talk("Hi.")
        await front.send(*other, "About cats.")
        await front.send(*one, "About dogs.")
        assert await front.heard() == ["Hi.", "Hi.", "About cats.", "About dogs."]


@WITH_AND_WITHOUT_AN_ID
async def test_what_was_said_elsewhere_since_is_never_taken_back(front, headers):
    chat = await front.talk("Hello.", "A joke?", headers=headers)
    await front.send("Another chat.", headers=headers and in_chat("c2", first=True))
    await front.send(*chat[:3], headers=headers)
    await say(front.api, "Another route.", "default")
    for text in ("A pome?", "A poem?"):
        await front.send(*chat[:2], text, headers=headers)
    expected = ["Hello.", "A joke?", "Another chat.", "A joke?", "Another route.", "A poem?"]
    assert await front.heard() == expected


@WITH_AND_WITHOUT_AN_ID
async def test_new_chat_is_a_new_conversation_of_the_same_soul(front, headers):
    first = await front.talk("I am Sam.", "I keep bees.", headers=headers)
    await front.talk("Hello.", "Who am I?", headers=headers and in_chat("c2"))
    assert "I keep bees." in front.read()
    await front.send(*first, "And hens.", headers=headers)
    one, two, *_ = dict.fromkeys(conversations := await front.heard(field="conversation"))
    assert conversations == [one, one, two, two, one]


async def test_idempotency_key_never_takes_a_turn_back(front):
    chat = await front.talk("Hello.", "A joke?")
    replies = [await front.send(*chat[:3], headers={"Idempotency-Key": "k"}) for _ in range(2)]
    assert replies[0] == replies[1]
    assert await front.heard() == ["Hello.", "A joke?", "A joke?"]


@pytest.mark.parametrize(
    "nudge", [[], [system("[Continue your last message without repeating it.]")]]
)
async def test_continue_gives_the_rest_of_a_stopped_reply_and_no_more(front, nudge):
    reply = await front.send("A story?")
    assert "Reply 1," + await front.send("A story?", "Reply 1,", *nudge, stream=True) == reply
    for shown in (reply, "The user has rewritten it."):
        assert refusal(await front.post("A story?", shown, *nudge)) == (400, "cannot_continue")
    assert await transcript(front.api, "default") == ["A story?", reply]
    assert len(front.model.requests) == 1


async def test_new_message_before_a_prefill_is_heard(front):
    for text in ("One?", "Two?"):
        ok(await front.post(text, "Reply"))
    assert await front.heard() == ["One?", "Two?"]
