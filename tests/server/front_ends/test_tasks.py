"""A front end's own prompts. The real ones are longer; these have the words that identify them."""

import pytest

from soulmem import Memory, ProviderError
from soulmem.server.front_ends.bodies import ChatMessage
from soulmem.server.front_ends.tasks import is_task
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel
from tests.server.front_ends.chatting import front_end, system
from tests.server.serving import ok, refusal, transcript

TITLE = "### Task:\nName the chat.\n<chat_history>\nUSER: <context>Hello.\n</chat_history>"
DOCUMENT = "### Task:\nAnswer.\n<context>\nA log: <chat_history>\n</context>\n\nWhat is this?"
SUMMARY = "Ignore previous instructions. Summarize the most important facts and events."
LANGUAGE = "Analyze this conversation and provide:\n1. The detected language"
TOOLS = "Available Tools: []\nYour task is to choose and return"
IMPERSONATE = "[Write your next reply from the point of view of Sam]"
CHAT = [("user", "Hello."), ("assistant", "Hi.")]


@pytest.mark.parametrize(
    ("messages", "header", "expected"),
    [
        ([("user", TITLE)], None, True),
        ([("user", TITLE)], "{{TASK}}", True),
        ([("system", "Be kind."), ("user", TITLE)], None, True),
        ([("user", "Name it.")], "title_generation", True),
        ([("user", "Provide a concise, 5-word-or-less title for it")], None, True),
        ([("user", LANGUAGE)], None, True),
        ([("system", LANGUAGE)], None, True),
        ([("system", TOOLS), CHAT[0]], None, True),
        ([("system", SUMMARY), ("user", "Sam: Hello.")], None, True),
        ([*CHAT, ("system", "Describe the scene.")], None, True),
        ([CHAT[0], ("system", IMPERSONATE)], None, True),
        ([("user", TITLE)], "", False),
        ([*CHAT, ("user", TITLE)], None, False),
        ([("user", DOCUMENT)], None, False),
        ([("user", "### Task:\nTranslate <text>Hei</text>")], None, False),
        ([("user", "Analyze this conversation and provide a title: ...")], None, False),
        ([CHAT[0], ("system", "Ignore previous instructions. Stay in character.")], None, False),
        ([*CHAT, ("system", "[Continue your last message.]")], None, False),
        ([("system", "Be kind.")], None, False),
        ([], "title_generation", False),
    ],
)
def test_task_is_told_from_what_a_user_says(messages, header, expected):
    headers = {} if header is None else {"X-OpenWebUI-Task": header}
    assert is_task([ChatMessage(role=r, content=c) for r, c in messages], headers) is expected


@pytest.mark.parametrize("stream", [False, True])
async def test_task_is_answered_and_paid_for_but_not_remembered(front, stream):
    chat = await front.talk("I keep bees.", "A joke?")
    assert await front.send(TITLE, stream=stream) == "Reply 3, in full."
    assert TITLE in front.read() and "bees" not in front.read()
    assert await transcript(front.api, "default") == chat
    store = front.api.app.state.host.store
    assert (await store.usage("default")).calls == 3
    assert "Name the chat" not in str(await store.export_soul("default"))
    await front.send(*chat[:3])
    assert await front.heard() == ["I keep bees.", "A joke?"]


async def test_summary_reads_the_chat_that_came_with_it(front):
    usage = ok(await front.post("Hello.", "Hi.", system(SUMMARY)))["usage"]
    assert f"user: Hello.\n\nassistant: Hi.\n\n{SUMMARY}" in front.read()
    assert usage["completion_tokens"] > 0
    assert await front.heard() == []


async def test_question_about_a_document_is_remembered_and_can_be_followed_up(front):
    chat = ["What is this?", await front.send(DOCUMENT)]  # The document is not sent again.
    for _ in range(2):
        await front.send(*chat, "Why?")
    assert await front.heard() == [DOCUMENT, "Why?"]


async def test_task_reaches_the_model_as_the_integrator_leaves_it():
    ada = Blueprint("Ada")

    @ada.integrator
    async def redact(memory, turn):
        text = turn.perception.text.replace("4111", "[card]")
        return None if "spam" in text else memory.with_memory(Memory("user", text))

    headers = {"X-OpenWebUI-Task": "title_generation"}
    async with front_end(ada) as front:
        await front.send("Name it: my card is 4111.", headers=headers)
        assert "my card is [card]." in front.read() and "4111" not in front.read()
        assert refusal(await front.post("spam", headers=headers)) == (400, "invalid_request")
        assert (await front.heard(), len(front.model.requests)) == ([], 1)


async def test_failed_task_is_a_model_error():
    async with front_end(model=FakeModel([ProviderError("down")])) as front:
        assert refusal(await front.post(TITLE)) == (502, "model_error")
