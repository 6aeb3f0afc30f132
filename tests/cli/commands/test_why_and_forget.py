import json


def test_why_shows_each_line_with_its_message(cli, chat):
    chat("I live in Oslo", "I like tea")
    shown = cli("why", "oslo").stdout
    assert "block human: I live in Oslo" in shown and "user: I live in Oslo" in shown
    assert "tea" not in shown and "No line" in cli("why", "coffee").stdout
    assert json.loads(cli("why", "tea", "--json").stdout)["sources"][0]["text"] == "I like tea"


def test_forget_shows_the_report_and_asks(cli, chat):
    chat("I live in Oslo", "I like tea")
    declined = cli("forget", "Oslo", input="n\n")
    assert declined.exit_code == 1 and "re: I live in Oslo" in declined.stdout
    assert "Out of reach" in cli("forget", "Oslo", "--dry-run").stdout
    assert "Oslo" in cli("export").stdout

    assert "Forgotten, as revision 3." in cli("forget", "Oslo", input="y\n").stdout
    assert "Oslo" not in cli("export").stdout and "tea" in cli("export").stdout
    assert json.loads(cli("forget", "tea", "--yes", "--json").stdout)["revision"] == 4
    assert "Say what to forget" in cli("forget").stderr


def test_chat_forgets_only_what_it_has_just_shown(cli, chat):
    lines = ["I live in Oslo", "/why Oslo", "/forget Oslo", "Oslo is cold", "/forget"]
    assert "block human: I live in Oslo" in (shown := chat(*lines).stdout)
    assert shown.count("type /forget with nothing after it") == 2 and "Forgotten" not in shown
    assert "Write /forget TEXT" in chat("/forget").stderr
    assert "Forgotten." in chat("/forget Oslo", "/forget").stdout
    assert "Oslo" not in cli("export").stdout
