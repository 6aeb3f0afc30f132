"""Tool calls in the commands: approving them, and adding MCP servers' tools with --mcp."""

import json
import re
from pathlib import Path

import pytest

from soulmem import ToolCall, UsageError, use_tools
from soulmem.cli.files.mcp_file import read_mcp_file
from soulmem.testing import FakeModel
from tests.cli.output import objects
from tests.support.mcp_server import COMMAND
from tests.support.shop import clerk

SHOP = "tests.cli.test_calls:shop"


def refund(order: int, note: str = "") -> str:
    if order == 13:
        raise ConnectionResetError("The bank hung up")
    return f"Refunded {order}."


shop = clerk(refund)


@shop.process
async def obey(memory, turn):
    """Call the tool that a message names, as in `refund {"order": 1}`, and say the last result."""
    name, _, arguments = turn.perception.text.partition(" ")
    script = [ToolCall(name, json.loads(arguments or "{}"))] if name else []
    model = FakeModel([*script, lambda request: request.messages[-1].text])
    reply = use_tools.with_options(model=model).stream(memory, tools=turn.tools)
    return (await turn.say(reply))[0]


def chat(cli, *lines, options=()):
    return cli("chat", SHOP, *options, input="\n".join(lines))


def test_chat_shows_a_waiting_call_as_text_and_approves_it(cli):
    asked = chat(cli, r'refund {"order": 17, "note": "\u001b[2J\u009b\norder: 1"}')
    assert re.search(
        r"refund needs approval \(call-\w+\)\n  order: 17\n  note: \S+ 1\"\n", asked.stdout
    )
    assert not {"\x1b", "\x9b"} & set(asked.stdout)
    done = chat(cli, "/proposals", "/approve", "/proposals", "/history").stdout
    assert re.search(r"(?s)needs approval.*Clerk: Refunded 17\.\nNo proposal is waiting", done)
    assert re.search(r"user approved refund \(call-\w+\): done", done)


def test_chat_rejects_a_call_and_runs_an_unknown_one_only_when_told_again(cli):
    assert "was not run" in chat(cli, 'refund {"order": 1}', "/reject Too late").stdout
    cut = chat(cli, 'refund {"order": 13}', "/approve", "/approve")
    (id,) = re.findall(r"/approve (\S+) again", cut.stderr)
    assert "may have taken effect" in cut.stdout and "Error: Call" in cut.stderr
    assert "The bank hung up" in chat(cli, f"/approve {id} again").stdout


def test_proposals_lists_calls_and_decides_them_with_the_blueprint(cli):
    chat(cli, 'refund {"order": 17}', 'refund {"order": 18}')
    first, second = objects(cli("proposals", "--json"))
    assert (first["status"], first["arguments"]) == ("waiting", {"order": 17})
    assert "order: 18" in cli("proposals").stdout
    assert "MODULE:BLUEPRINT" in cli("proposals", "--approve", first["id"]).stderr
    approved = cli("proposals", SHOP, "--approve", first["id"], "--author", "Kim").stdout
    assert approved == f"Approved {first['id']}.\n  done: Refunded 17.\nClerk: Refunded 17.\n"
    assert "is waiting" in cli("proposals", SHOP, "--approve", first["id"]).stderr
    (rejected,) = objects(cli("proposals", SHOP, "--reject", second["id"], "--json"))
    assert rejected["status"] == "rejected"
    assert "Kim approved refund" in cli("history").stdout


def write(servers, key="mcpServers"):
    Path("mcp.json").write_text(json.dumps({key: servers}, indent=1))
    return Path("mcp.json")


@pytest.mark.slow
def test_mcp_file_adds_tools_and_renames_those_that_clash(cli, monkeypatch):
    monkeypatch.setenv("KEY", "secret")
    server = {"command": COMMAND[0], "args": COMMAND[1:]}
    first = server | {"env": {"SHOP_KEY": "${KEY}"}, "only": ["env", "add"], "confirm": ["add"]}
    write({"eu shop": first, "us": server | {"only": ["add"]}})
    lines = ["env", 'us_add {"a": 1, "b": 2}', 'eu_shop_add {"a": 2, "b": 5}', "/approve"]
    said = chat(cli, *lines, options=["--mcp", "mcp.json"]).stdout
    assert re.fullmatch(r"(?s)Clerk: secret\nClerk: 3\n.*needs approval.*Clerk: 7\n", said)
    assert len(shop.tools) == 1


def test_server_that_cannot_start_is_named_before_anything_is_stored(cli):
    write({"shop": {"command": "no-such-program"}})
    run = chat(cli, options=["--mcp", "mcp.json"])
    assert run.exit_code == 1 and 'mcp.json, server "shop"' in run.stderr
    assert not Path("soulmem.db").exists()


def test_mcp_files_of_other_clients_are_read(cli, monkeypatch):
    monkeypatch.setenv("TOKEN", "abc")
    monkeypatch.delenv("PORT", raising=False)
    remote = {"serverUrl": "http://127.0.0.1:${PORT:-9}/", "headers": {"A": "${env:TOKEN}"}}
    local = {"command": "x", "args": [80], "env": None, "autoApprove": []}
    servers = read_mcp_file(write({"a": remote, "b": local, "c": {"disabled": True}}, "servers"))
    assert list(servers) == ["a", "b"]
    assert (servers["a"].url, servers["a"].headers) == ("http://127.0.0.1:9/", {"A": "abc"})
    assert servers["b"].args == ["80"]


def test_values_in_an_mcp_file_are_read_as_they_were_meant(cli):
    off = {"b": {"command": "${UNSET}", "disabled": "true"}, "c": {"url": "", "enabled": False}}
    local = {"command": " npx ", "env": {"DEBUG": True}, "disabled": False}
    remote = {"url": " http://127.0.0.1/sse ", "type": "SSE"}
    a, d = read_mcp_file(write({"a": local, **off, "d": remote})).values()
    assert (a.command, a.env) == ("npx", {"DEBUG": "true"})
    assert (d.url, d.type) == ("http://127.0.0.1/sse", "sse")


def test_bad_header_for_the_older_transport_is_named_and_not_quoted(cli):
    write({"shop": {"url": "http://127.0.0.1/", "type": "sse", "headers": {"Key": "se\ncret"}}})
    run = chat(cli, options=["--mcp", "mcp.json"])
    assert "The header 'Key'" in run.stderr and "cret" not in run.stderr


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({"args": []}, 'line 3: Server "shop": a server needs either'),
        ({"command": "x", "args": "-y"}, 'line 5: Server "shop", "args": .*list'),
        ({"command": "${NOT_SET_ANYWHERE}"}, "line 4: .*NOT_SET_ANYWHERE is not set"),
        ({"command": "x", "confrim": True}, 'Did you mean "confirm"'),
        ({"command": "sh shop.sh"}, 'the program alone, "sh". Put the rest in "args"'),
        ({"url": "127.0.0.1:8080/mcp"}, "must start with http://"),
        ({"command": "x", "disabled": "for now"}, 'line 5: Server "shop", "disabled"'),
        ("npx shop", "an object with a command"),
    ],
)
def test_mistake_in_an_mcp_file_is_reported_with_its_line(cli, server, message):
    with pytest.raises(UsageError, match=message):
        read_mcp_file(write({"shop": server}))
