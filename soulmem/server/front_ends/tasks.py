"""Recognises and answers the prompts that a front end sends for itself, such as for a title."""

import re
from collections.abc import Mapping, Sequence

from soulmem.core.model import Usage
from soulmem.server.access import Caller
from soulmem.server.front_ends.bodies import ChatMessage
from soulmem.server.front_ends.chat import text_of
from soulmem.server.front_ends.headers import named_task
from soulmem.server.turns import Operation, RunningTurn
from soulmem.soul import Soul, TurnReply
from soulmem.soul.jobs.aside import ask_aside

_MAX_TOKENS = 1024
_SIDES = ("user", "assistant")

# How the front ends' default prompts begin. These are sent with no chat before them.
_LONE_PROMPT = re.compile(
    r"### Task:\s+Summarize the conversation history that will be compacted"
    r"|Your task is to reflect the speaker's likely facial expression"
    r"|You have been provided with a set of responses from various models"
    r"|You are Open WebUI's private memory reviewer"
    r"|Available Tools: .*Your task is to choose and return"
    r"|(?:Provide|Please generate) a concise, 5-word-or-less title"
    r"|Analyze this conversation and provide:\s+1\. The detected language"
    r"|Ignore previous instructions\. Summarize the most important facts",
    re.DOTALL,
)
# SillyTavern puts these in a system message after the chat.
_CLOSING_PROMPT = re.compile(
    r"\[Write your next reply from the point of view of"
    r"|\[?(?:Ignore previous instructions|Pause your roleplay)\. Summarize"
)
_CONTINUE = re.compile(r"\[Continue (?:the following|your last) message")


def is_task(messages: Sequence[ChatMessage], headers: Mapping[str, str]) -> bool:
    """Return True if a request is the front end's own, and holds no new words of its user."""
    if not (texts := _texts(messages)):
        return False
    if (name := named_task(headers)) is not None:
        return bool(name)
    said = [message for message in messages if message.role in _SIDES]
    if closing := _closing(messages):
        # After a user's message, a system message is usually an instruction for the reply.
        follows_a_reply = said[-1].role == "assistant" and bool(text_of(said[-1]).strip())
        is_request = follows_a_reply or any(map(_CLOSING_PROMPT.match, closing))
        return is_request and not asks_to_continue(messages)
    return len(said) <= 1 and any(map(_is_lone_prompt, {texts[0], texts[-1]}))


def asks_to_continue(messages: Sequence[ChatMessage]) -> bool:
    """Return True if a system message after the chat asks for more of the last reply."""
    return any(map(_CONTINUE.match, _closing(messages)))


async def answer(
    caller: Caller, soul_id: str, messages: Sequence[ChatMessage]
) -> tuple[str, Usage]:
    """Have the soul's model answer a task from the request's own text, and remember none of it."""
    prompt = "\n\n".join(_lines(messages))
    usage = Usage()

    async def ask(soul: Soul) -> TurnReply:
        nonlocal usage
        text, usage = await ask_aside(soul, prompt, max_tokens=_MAX_TOKENS)
        return TurnReply(soul.revision, (text,))

    # A title may be asked for before the first message has created the soul.
    reply = await RunningTurn(caller, soul_id, Operation(ask, adds=True), streamed=False).reply()
    return reply.text, usage


def _is_lone_prompt(text: str) -> bool:
    # Open WebUI's question about a document also starts with "### Task:", but its <context> comes
    # before any <chat_history> that the document may hold.
    if text.startswith("### Task:") and "<chat_history>" in text.partition("<context>")[0]:
        return True
    return bool(_LONE_PROMPT.match(text))


def _lines(messages: Sequence[ChatMessage]) -> list[str]:
    """Return the messages' texts. If they hold a chat, each side's begin with their role."""
    has_chat = any(message.role == "assistant" for message in messages)
    return [
        f"{message.role}: {text}" if has_chat and message.role in _SIDES else text
        for message in messages
        if (text := text_of(message).strip())
    ]


def _texts(messages: Sequence[ChatMessage]) -> list[str]:
    return [text for message in messages if (text := text_of(message).strip())]


def _closing(messages: Sequence[ChatMessage]) -> list[str]:
    """Return the texts of the system messages that come after the chat."""
    said = [number for number, message in enumerate(messages) if message.role in _SIDES]
    return _texts([m for m in messages[said[-1] + 1 :] if m.role == "system"]) if said else []
