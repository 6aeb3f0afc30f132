"""`load_chats`."""

from datetime import UTC, datetime

import pytest

from soulmem.formats import load_chats
from tests.formats.files import (
    NOON,
    chatgpt,
    claude,
    file,
    letta,
    lines,
    open_webui,
    png,
    tavern,
    zipped,
)

SAID = [("user", "I have a dog."), ("assistant", "Dogs are welcome.")]
SAVED = {
    "tavern": lines(*tavern()),
    "tavern with no header": lines(*tavern()[1:]),
    "chatgpt": [chatgpt()],
    "one chat of chatgpt": chatgpt(),
    "chatgpt's zip": zipped({"user.json": {}, "a.png": png(), "conversations.json": [chatgpt()]}),
    "claude": claude(),
    "claude's zip in a folder": zipped({"data/conversations.json": claude(), "users.json": []}),
    "open webui": [{"id": "1", "chat": open_webui()}],
    "one chat of open webui": open_webui(),
    "open webui that points nowhere": open_webui("gone"),
    "letta": letta(),
    "old letta": letta(old=True),
    "openai": [{"role": role, "content": text, "time": NOON} for role, text in SAID],
    "openai with other fields": {
        "messages": [{"role": role, "content": text, "time": NOON} for role, text in SAID],
        "user_name": "Sam",
        "mapping": {},
    },
}


@pytest.mark.parametrize("form", SAVED)
def test_only_what_was_said_on_the_chosen_branch_is_read(form):
    [chat] = load_chats(file(SAVED[form]), zone="Asia/Tokyo")
    assert [(record.role, record.text) for record in chat] == SAID
    assert chat[0].timestamp == datetime(2026, 1, 1, 12, tzinfo=UTC)


def test_chats_come_oldest_first_from_all_parts_of_a_zip():
    parts = {
        f"conversations-00{n}.json": [chatgpt(f"c{n}", NOON - n, f"Day {n}")] for n in range(3)
    }
    chats = load_chats(file(zipped(parts)))
    assert [chat[0].text for chat in chats] == ["Day 2", "Day 1", "Day 0"]
    assert chats[0][0].metadata["title"] == "Dogs"


def test_a_loop_in_a_tree_ends():
    chat = chatgpt()
    chat["mapping"]["root"]["parent"] = "reply"
    assert [(record.role, record.text) for record in load_chats(file(chat))[0]] == SAID


def test_a_role_and_a_parts_type_are_read_in_any_case():
    message = {"sender": "Human", "content": [{"type": "Text", "text": "Hi"}]}
    assert [r.text for r in load_chats(file({"chat_messages": [message]}))[0]] == ["Hi"]


def test_of_claudes_branches_the_last_is_read():
    def message(id, parent, sender, text):
        return {"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": text}

    messages = [message("a", "0", "human", "Hi"), message("b", "a", "assistant", "First try")]
    messages += [message("c", "a", "assistant", "Second try")]
    assert [r.text for r in load_chats(file({"chat_messages": messages}))[0]] == [
        "Hi",
        "Second try",
    ]


@pytest.mark.parametrize(
    "written",
    [
        "March 1, 2026 6:30pm",
        "2026-03-01@18h30m00s",
        "2026-3-1 @18h 30m 0s 0ms",
        "2026-03-01 18:30",
    ],
)
def test_a_time_with_no_zone_is_in_the_zone_given_and_never_reorders_lines(written):
    [chat] = load_chats(file(lines(*tavern(written, NOON))), zone="Europe/Oslo")
    assert chat[0].timestamp == datetime(2026, 3, 1, 17, 30, tzinfo=UTC)
    assert [(record.role, record.text) for record in chat] == SAID


def test_speakers_in_a_group_keep_their_names_and_namesakes_differ():
    said = [("Mira", "a.png"), ("Pip", "b.png"), ("Mira", "c.png"), ("Mira", "a.png")]
    rows = [{"name": n, "original_avatar": a, "is_user": False, "mes": "Hi"} for n, a in said]
    [chat] = load_chats(file(lines(*rows)))
    assert [record.name for record in chat] == ["Mira", "Pip", "Mira (2)", "Mira"]


def test_a_newer_letta_agent_speaks_in_its_content():
    messages = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in SAID]
    [chat] = load_chats(file(letta(agent_type="letta_v1_agent", messages=messages)))
    assert [(record.role, record.text) for record in chat] == SAID
