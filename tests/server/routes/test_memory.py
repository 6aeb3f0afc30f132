"""Blocks, proposals, history, search, and souls as wholes."""

import subprocess

from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.store.git.mirror import GitMirror
from tests.server.serving import THOUGHT, items, ok, refusal, say, serving, transcript


async def test_block_is_read_and_edited_by_label_and_by_id(api):
    await say(api, "hi")
    block = ok(await api.put("/souls/sam/blocks/human", json={"value": "Sam"}))
    assert ok(await api.get(f"/blocks/{block['id']}")) == block
    ok(await api.put(f"/blocks/{block['id']}", json={"value": "Samuel", "reasoning": "Asked."}))
    assert ok(await api.get("/souls/sam/blocks/human"))["value"] == "Samuel"
    page = ok(await api.get("/souls/sam/blocks/human/history", params={"limit": 1}))
    (change,) = page["items"]
    assert (change["before"], change["after"], change["reasoning"]) == ("Sam", "Samuel", "Asked.")
    older = await items(api, "/souls/sam/blocks/human/history", before=page["next"])
    assert [change["after"] for change in older] == ["Sam", ""]


async def test_edit_that_cannot_be_made_says_why(api):
    await say(api, "hi")
    student = "/souls/sam/blocks/student"
    assert refusal(await api.put(student, json={"value": "x" * 201})) == (400, "block_refused")
    outdated = {"value": "Mine", "based_on": "Something older"}
    assert refusal(await api.put(student, json=outdated)) == (409, "conflict")
    assert refusal(await api.put("/blocks/school", json={"value": ""})) == (409, "block_shared")
    for path in ("/souls/sam/blocks/nope", "/blocks/nope"):
        assert refusal(await api.get(path)) == (404, "block_not_found")
    assert ok(await api.get(student))["value"] == "New here."


async def test_approval_changes_the_block_and_names_its_git_commit(tmp_path):
    async with serving(git=tmp_path / "git") as api:
        await say(api, "note: Likes tea")
        (proposal,) = await items(api, "/souls/sam/proposals")
        assert "+Likes tea" in proposal["diff"]
        approve = f"/souls/sam/proposals/{proposal['id']}/approve"
        assert ok(await api.post(approve))["status"] == "approved"
        assert refusal(await api.post(approve)) == (409, "conflict")
        change = (await items(api, "/souls/sam/blocks/student/history"))[0]
        folder = GitMirror(tmp_path / "git", api.app.state.host.store, "sam").path
        assert b"+Likes tea" in subprocess.check_output(
            ["git", "show", change["commit"]], cwd=folder
        )
        assert (await api.delete("/souls/sam")).status_code == 204
        assert not folder.exists()


async def test_stale_proposal_is_explained_and_can_only_be_rejected(api):
    await say(api, "swap: Advanced.")
    ok(await api.put("/souls/sam/blocks/student", json={"value": "Edited."}))
    (proposal,) = await items(api, "/souls/sam/proposals")
    assert (proposal["stale"], proposal["current"]) == (True, "Edited.")
    path = f"/souls/sam/proposals/{proposal['id']}"
    assert refusal(await api.post(f"{path}/approve")) == (409, "conflict")
    ok(await api.post(f"{path}/reject", json={"reason": "No."}))
    assert [p["reason"] for p in await items(api, "/souls/sam/proposals", status="settled")] == [
        "No."
    ]


async def test_proposal_that_no_longer_fits_says_so(api):
    await say(api, "note: Likes tea")
    ok(await api.put("/souls/sam/blocks/student", json={"value": "x" * 199}))
    (proposal,) = await items(api, "/souls/sam/proposals")
    assert not proposal["stale"]
    assert "of 200 characters" in proposal["obstacle"]


async def test_revision_shows_its_steps_and_changes(api):
    await say(api, "jot: Likes tea")
    revision = ok(await api.get("/souls/sam/history/1"))
    thought, query, _ = revision["steps"]
    assert "misconception" in thought["command"]
    assert (thought["value"], query["value"]) == (THOUGHT, True)
    assert revision["usage"]["calls"] == 3
    assert revision["changes"]["added"][0]["text"] == "jot: Likes tea"
    assert revision["changes"]["blocks"][0]["after"] == "Likes tea"
    assert refusal(await api.get("/souls/sam/history/2")) == (404, "revision_not_found")


async def test_mind_shows_process_state_and_timers(api):
    await say(api, "remind: 9999")
    mind = ok(await api.get("/souls/sam/mind"))
    assert (mind["process"], mind["state"]) == ("teach", {"topic": "fractions"})
    assert [(t["key"], t["process"]) for t in mind["timers"]] == [("reminder", "nudge")]


async def test_rewind_and_fork(api):
    await say(api, "one")
    await say(api, "two")
    ok(await api.post("/souls/sam/fork", json={"id": "copy"}))
    assert refusal(await api.post("/souls/sam/fork", json={"id": "copy"})) == (409, "conflict")
    assert ok(await api.post("/souls/sam/rewind", json={"revision": 1})) == {"revision": 3}
    history = await items(api, "/souls/sam/history", limit=3)
    assert [(r["kind"], r["live"]) for r in history] == [
        ("rewind", True),
        ("turn", False),
        ("turn", True),
    ]
    assert (len(await transcript(api)), len(await transcript(api, "copy"))) == (2, 4)


async def test_events_are_listed_searched_and_counted(api):
    for text in ("I moved to Oslo", "Oslo is cold", "bye"):
        await say(api, text)
    heard = {"type": "conversation.user"}
    assert (await items(api, "/souls/sam/events", **heard))[0]["text"] == "bye"
    first = ok(await api.get("/souls/sam/search", params={"q": "oslo", "limit": 1, **heard}))
    second = await items(api, "/souls/sam/search", q="oslo", limit=1, offset=first["next"], **heard)
    found = {hit["event"]["text"] for hit in first["items"] + second}
    assert found == {"I moved to Oslo", "Oslo is cold"}
    activity = ok(await api.get("/souls/sam/activity", params={"zone": "Asia/Tokyo", **heard}))
    assert activity["total"] == sum(activity["by_day"].values()) == 3
    for zone in ("Mars/Base", "../x", ""):
        assert (await api.get("/souls/sam/activity", params={"zone": zone})).status_code == 400


async def test_souls_are_created_paged_exported_and_deleted(api):
    for id in "cab":
        assert (await api.post("/souls", json={"id": id})).status_code == 201
    assert refusal(await api.post("/souls", json={"id": "a"})) == (409, "conflict")
    assert ok(await api.get("/souls", params={"limit": 2}))["next"] == "b"
    await say(api, "hi", soul="c")
    async with open_store() as elsewhere:
        await elsewhere.import_soul(ok(await api.get("/souls/c/export")))
        assert (await elsewhere.mind("c")).memory[0].text == "hi"
    await api.delete("/souls/c")
    assert await items(api, "/souls", after="b") == []
    for method, path in [("DELETE", ""), ("GET", "/blocks"), ("POST", "/regenerate")]:
        assert refusal(await api.request(method, f"/souls/c{path}")) == (404, "soul_not_found")


async def test_changes_by_another_process_are_seen(api, tmp_path):
    await say(api, "jot: old")
    async with open_store(tmp_path / "souls.db") as store:
        await store.delete("sam")
        async with Blueprint("Bob").open("bobs", store=store):
            pass
    await say(api, "jot: new")
    assert ok(await api.get("/souls/sam/blocks/human"))["value"] == "new"
    assert refusal(await api.delete("/souls/bobs")) == (404, "soul_not_found")
