"""`soulmem import` and `soulmem export`, on files as people save them."""

import json
import os
import stat
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

MESSAGES = [
    {"role": "system", "content": "Be kind."},
    {"role": "user", "content": "Zoë moved to 東京\u2028today.\r\nReally."},
    {"role": "assistant", "content": "Поздравляю! 🎉"},
]
LINES = [json.dumps(message, ensure_ascii=False) for message in MESSAGES]
JSONL = "\n".join(LINES)

SAVED = {
    "json lines": JSONL.encode(),
    "a list": json.dumps(MESSAGES, indent=2).encode(),
    "a request": json.dumps({"model": "x", "messages": MESSAGES}).encode(),
    "a chat a line": "\n".join(json.dumps({"messages": [m]}) for m in MESSAGES).encode(),
    "bom": JSONL.encode("utf-8-sig"),
    "joined files": b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
    "utf-16": JSONL.encode("utf-16"),
    "utf-16 with no bom": JSONL.encode("utf-16-le"),
    "crlf and blank lines": ("\r\n" + "\r\n \r\n".join(LINES) + "\r\n\r\n").encode(),
    "cr": "\r".join(LINES).encode(),
    "capitals": JSONL.replace('"user"', '"User "').replace('"role"', '"Role"').encode(),
}

REFUSED = {
    "line 2: Unknown role 'human'": JSONL.replace('"user"', '"human"'),
    "line 6: Unknown role 'human'": json.dumps(MESSAGES, indent=1).replace('"user"', '"human"'),
    "line 3: This is not a chat message": '{"note": "messages", "messages": [\n{"role": "user", '
    '"content": "[,"},\n{"role": "user"}]}',
    "line 4: 'hi' is not a message": f'{JSONL}\n"hi"',
    "line 1: content must be": '{"role": "user", "content": 5}',
    "line 3: The file ends in the middle": JSONL[:-5],
    "starts on line 1": JSONL.replace("}", "", 1),
    "line 1: This is not JSON": "Sam: hello",
    "has 'content' twice": '{"role": "user", "content": "a", "content": "b"}',
    "line 2: byte 0xeb is not UTF-8": JSONL.encode("cp1252", "replace"),
    "line 3: byte 0x7d is not UTF-16": JSONL.encode("utf-16")[:-1],
    "line 4: This nests over 400 levels": f"{JSONL}\n{'[' * 402}{']' * 402}",
    "line 1: This nests over 400 levels": "[" * 1_000_000,
    "has no messages": "[]",
    "is empty": "",
}


def records(cli, *options):
    exported = json.loads(cli("export", *options).stdout)
    return [{key: record[key] for key in ("role", "content")} for record in exported["records"]]


@pytest.mark.parametrize("form", SAVED)
def test_a_chat_reads_alike_however_it_was_saved(cli, form):
    Path("chat").write_bytes(SAVED[form])
    assert cli("import", "chat").stdout == "Imported 3 messages as soul 'default'.\n"
    assert records(cli) == MESSAGES


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_chat_is_refused_with_its_line_and_makes_no_store(cli, message):
    content = REFUSED[message]
    Path("chat").write_bytes(content if isinstance(content, bytes) else content.encode())
    result = cli("import", "chat")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: chat")
    assert message in result.stderr
    assert not Path("soulmem.db").exists()


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    form=st.sampled_from(list(SAVED.values())),
    at=st.integers(0, 200),
    cut=st.integers(0, 8),
    new=st.binary(max_size=2) | st.sampled_from([b'"', b"[", b"]", b"{", b"}", b",", b"null"]),
)
def test_any_damage_to_a_chat_ends_in_an_import_or_a_message(cli, form, at, cut, new):
    result = cli("import", "-", "--store", ":memory:", input=form[:at] + new + form[at + cut :])
    assert result.output.startswith("Imported" if result.exit_code == 0 else "Error: -")


def test_a_file_past_the_limit_is_refused_unread(cli):
    with Path("huge").open("wb") as file:
        file.truncate(256 * 2**20 + 1)
    assert "over the limit of 256 MB" in cli("import", "huge").stderr


def test_an_imported_chat_can_be_gone_on_with(cli, fake_model):
    fake_model.add("In Tokyo.")
    cli("import", "-", input=JSONL)
    assert cli("chat", input="Where is Zoë?").stdout == "Sol: In Tokyo.\n"
    assert MESSAGES[1]["content"] in [record.text for record in fake_model.requests[0].messages]


def test_an_import_never_replaces_a_soul(cli, chat):
    chat("hi")
    result = cli("import", "-", input=JSONL)
    assert (result.exit_code, "--soul" in result.stderr) == (1, True)
    cli("import", "-", "--soul", "zoë", input=JSONL)
    assert (len(records(cli)), records(cli, "--soul", "zoë")) == (2, MESSAGES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_soul_moves_to_another_store(cli, chat, location, encoding):
    chat("héllo \x9b 小明", options=["--soul", "sam"])
    cli("export", "-o", "sam.json")
    exported = Path("sam.json").read_text("utf-8")
    assert "héllo \\u009b 小明" in exported
    Path("sam.json").write_text(exported, encoding, newline="\r\n")
    result = cli("import", "sam.json", "--store", location, "--git", "mirror")
    assert result.stdout == "Imported 2 revisions as soul 'sam'.\n"
    assert cli("export", "--store", location).stdout == exported
    assert Path("mirror/sam/persona.md").read_text() == "I am Ada.\n"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "Was it cut short?"),
        (lambda text: text.replace("tea", "gin"), "changed or cut"),
        (lambda text: text + text, "alone in its file"),
    ],
)
def test_a_spoiled_export_is_refused(cli, chat, spoil, message):
    chat("I like tea")
    result = cli("import", "-", "--store", "new.db", input=spoil(cli("export").stdout))
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert not Path("new.db").exists()


def test_an_export_that_fails_leaves_the_old_file(cli, chat, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    chat("hi")
    Path("old.json").write_text("The last backup")
    before = set(Path().iterdir())
    monkeypatch.setattr(os, "fsync", full)
    assert "Cannot write old.json: No space" in cli("export", "-o", "old.json").stderr
    assert Path("old.json").read_text() == "The last backup"
    assert set(Path().iterdir()) == before


def test_an_export_keeps_a_files_permissions_and_links(cli, chat):
    chat("hi")
    Path("private.json").touch(0o600)
    Path("link.json").symlink_to("private.json")
    cli("export", "-o", "link.json")
    assert stat.S_IMODE(Path("private.json").stat().st_mode) == 0o600
    assert Path("private.json").read_text() == cli("export").stdout


@pytest.mark.parametrize("target", ["soulmem.db", ".", "no/such/folder.json"])
def test_an_export_refuses_a_wrong_target(cli, chat, target):
    chat("hi")
    assert cli("export", "-o", target).exit_code == 1
    assert len(records(cli)) == 2
