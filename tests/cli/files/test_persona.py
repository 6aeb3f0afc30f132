"""`soulmem chat --persona` and `--name`."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_persona_reads_alike_however_it_was_saved(cli, fake_model, encoding):
    Path("zoe.md").write_bytes("\r\nI am Zoë. \r\n\r\n我喜欢茶。\r\n\r\n".encode(encoding))
    fake_model.add("Hi.")
    assert cli("chat", "--persona", "zoe.md", "--name", "Zoë", input="hi").stdout == "Zoë: Hi.\n"
    assert "\nI am Zoë.\n\n我喜欢茶。\n<" in fake_model.requests[0].messages[0].text


def test_a_long_persona_and_a_name_last(cli, fake_model):
    Path("long.md").write_text("x" * 5000)
    fake_model.add("Hi.")
    cli("chat", "--persona", "long.md", "--name", "Max", input="")
    assert cli("jobs").exit_code == 0  # It opens the soul with the plain standard agent.
    shown = cli("chat", input="hi\n/blocks persona").stdout
    assert shown.startswith("Max: Hi.\npersona (5,000 of 6,000 characters)")


def test_a_name_alone_is_in_the_persona_too(cli, fake_model):
    assert "I am Max, " in cli("chat", "--name", "Max", input="/blocks").stdout


def test_a_persona_file_overwrites_later_edits_only_when_it_changes(chat):
    def persona_after(*lines):
        return chat(*lines, "/blocks persona", options=["--persona", "p.md"]).stdout.split()[-1]

    Path("p.md").write_text("First")
    assert persona_after() == "First"
    assert persona_after("/set persona Grown") == persona_after() == "Grown"
    Path("p.md").write_text("Second")
    assert persona_after() == "Second"
    chat("/rewind 0")
    assert persona_after() == "Second"


@pytest.mark.parametrize(
    ("blueprint", "content", "message"),
    [
        ("ada", None, "Cannot read p.md: No such file"),
        ("ada", b" \n", "p.md is empty"),
        ("ada", "Hi.\r\nZoë".encode("cp1252"), "p.md, line 2: byte 0xeb is not UTF-8"),
        ("ada", b"PK\x03\x04\x14\x00\x06\x00", "not a text file"),
        ("ada", b"x" * 2001, "has 2,001 characters"),
        ("ada", b"x" * (2**20 + 1), "over the limit of 1 MB"),
        ("bare", b"Hi", "Bare has none"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_persona_is_refused_before_a_store_is_made(cli, blueprint, content, message):
    if content:
        Path("p.md").write_bytes(content)
    result = cli("chat", f"tests.cli.souls:{blueprint}", "--persona", "p.md", input="hi")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not Path("soulmem.db").exists()
