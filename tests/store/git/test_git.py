"""The git mirror, as the real git program sees it."""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import anyio
import pytest

from soulmem import Block, ChatMemory, CoreMemory, UsageError
from soulmem.soul import Blueprint
from soulmem.store import GitMirror, open_store
from tests.support.needs import need
from tests.support.souls import blueprint, note_and_echo, value


@pytest.fixture
def mirror(tmp_path):
    return tmp_path / "mirror"


def git(repository, *args):
    program = need(shutil.which("git"), "git")
    identity = ["-c", "user.name=Me", "-c", "user.email=me@localhost"]
    done = subprocess.run([program, "-C", repository, *identity, *args], capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def log(repository, format="%s"):
    """One field of each commit, oldest first, from a repository that is sound and clean."""
    git(repository, "fsck", "--strict")
    assert git(repository, "status", "--porcelain") == ""
    return git(repository, "log", "--reverse", "-z", f"--format={format}").split("\0")[:-1]


def repositories(mirror):
    return sorted(path.parent for path in mirror.rglob(".git"))


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


async def propose(memory, turn):
    blocks, _ = memory.blocks.propose("student", turn.perception.text, reasoning="She solved it.")
    return memory.with_blocks(blocks)


async def test_each_block_is_a_file_and_each_change_a_commit(location, mirror):
    async with blueprint(note_and_echo).open("sam", store=location, git=mirror) as soul:
        await soul.send("Likes tea")
        await soul.edit_block("persona", "I am Adá.", author="Grace", reasoning="A typo.")
    sam = mirror / "sam"
    assert {file.name: file.read_text("utf-8") for file in sam.glob("*.md")} == {
        "human.md": "Likes tea\n",
        "persona.md": "I am Adá.\n",
        "student.md": "",
    }
    assert log(sam, "%an: %s") == [
        "blueprint: Add human",
        "blueprint: Add persona",
        "blueprint: Add student",
        "Ada: Change human",
        "Grace: Change persona",
    ]
    assert log(sam, "%b")[-1].startswith("A typo.\n\nBlock: persona\nRevision: 2\n")


async def test_a_proposal_is_committed_only_once_it_is_approved(location, mirror):
    async with blueprint(propose).open("sam", store=location, git=mirror) as soul:
        await soul.send("Slow")
        await soul.reject((await soul.proposals())[0].id)
        await soul.send("Quick")
        assert len(log(mirror / "sam")) == 3
        await soul.approve((await soul.proposals())[0].id, author="Teacher")
    assert log(mirror / "sam", "%an: %b")[3].startswith("Teacher: She solved it.")
    assert (mirror / "sam/student.md").read_text() == "Quick\n"


async def test_a_turn_that_changes_no_block_touches_no_file(location, mirror):
    async with blueprint().open("sam", store=location, git=mirror) as soul:
        before = snapshot(mirror)
        await soul.send("hi")
        assert snapshot(mirror) == before


async def test_a_rewind_is_a_new_commit(location, mirror):
    async with blueprint(note_and_echo).open("sam", store=location, git=mirror) as soul:
        await soul.send("Likes tea")
        await soul.rewind(0)
    assert log(mirror / "sam", "%b")[4].startswith("Rewound to revision 0.")
    assert git(mirror / "sam", "show", "HEAD~:human.md") == "Likes tea\n"
    assert (mirror / "sam/human.md").read_text() == ""


async def test_a_removed_block_takes_its_file_along(location, mirror):
    async def add(memory, turn):
        return memory.with_blocks(memory.blocks.with_block(Block("plan", "Win")))

    async with blueprint(add).open("sam", store=location, git=mirror) as soul:
        await soul.send("hi")
        await soul.undo()
    assert log(mirror / "sam")[3:] == ["Add plan", "Remove plan"]
    assert not (mirror / "sam/plan.md").exists()


@pytest.mark.slow
async def test_a_mirror_begun_late_has_the_same_commits(location, mirror, tmp_path):
    async with blueprint().open("sam", store=location, git=mirror) as soul:
        for number in range(205):  # More than one page.
            await soul.edit_block("human", str(number))
    async with blueprint().open("sam", store=location, git=tmp_path / "late"):
        pass
    assert len(log(mirror / "sam")) == 208
    assert log(tmp_path / "late/sam", "%H") == log(mirror / "sam", "%H")


async def test_a_change_leads_to_its_commit_even_after_gc(location, mirror):
    async with blueprint(note_and_echo).open("sam", store=location, git=mirror) as soul:
        await soul.send("one")
        git(mirror / "sam", "gc", "--quiet")
        await soul.send("two")
        commits = await GitMirror(mirror, soul.store, "sam").commits()
        changes = await soul.store.block_history("sam")
        assert await GitMirror(mirror, soul.store, "nobody").commits() == {}
    assert [commits[c.revision, c.label] for c in changes] == log(mirror / "sam", "%H")


NAMES = ["sam", "Sam", "SAM", "../up", "..", ".", "a/b", "a\\b", ".git", ".locks", "con", "-x"]
NAMES += ["é", "e\u0301", "小明", "*", "x" * 200, "𐐨" * 200]


async def test_any_id_gets_its_own_repository_inside_the_folder(tmp_path, mirror):
    ids = [*NAMES, str(tmp_path / "absolute"), "two\nlines"]
    async with open_store() as store:
        for id in ids:
            async with blueprint().open(id, store=store, git=mirror) as soul:
                await soul.edit_block("human", id)
    found = repositories(mirror)
    assert list(tmp_path.iterdir()) == [mirror]
    assert {path.parent for path in found} == {mirror}
    assert len({path.name.casefold() for path in found}) == len(ids)
    assert {(path / "human.md").read_text("utf-8") for path in found} == {f"{id}\n" for id in ids}


async def test_any_label_gets_its_own_file_inside_the_repository(mirror):
    blocks = CoreMemory(*(Block(label, label) for label in NAMES))
    async with Blueprint("Ada", blocks=blocks).open("sam", git=mirror):
        pass
    files = list(mirror.parent.rglob("*.md"))
    assert {file.parent for file in files} == {mirror / "sam"}
    assert len({file.name.casefold() for file in files}) == len(log(mirror / "sam")) == len(NAMES)
    assert {file.read_text("utf-8") for file in files} == {f"{label}\n" for label in NAMES}


async def test_an_author_and_a_reason_stay_text(location, mirror):
    forged = "\x1b[2JSee:\n\nBlock: human\nRevision: 999\nStamp: abc\n"
    async with blueprint().open("sam", store=location, git=mirror) as soul:
        await soul.edit_block("human", "1", author="Eve <e@x>\nparent 0", reasoning=forged)
        await soul.edit_block("human", "2", author="")
    assert log(mirror / "sam", "%an")[3:] == ["Eve e@x parent 0", "unknown"]
    assert "\x1b" not in git(mirror / "sam", "log")


async def test_a_soul_made_anew_starts_a_new_repository(location, mirror):
    async with open_store(location) as store:
        async with blueprint().open("sam", store=store, git=mirror) as soul:
            await soul.edit_block("human", "A secret")
        await store.delete("sam")
        async with blueprint().open("sam", store=store) as soul:
            await soul.edit_block("human", "Someone else")
        assert await GitMirror(mirror, store, "sam").commits() == {}
        await GitMirror(mirror, store, "sam").catch_up()
        new, old = repositories(mirror)
        assert "secret" not in git(new, "log", "--all", "--patch")
        assert (new / "human.md").read_text() == "Someone else\n"
        assert (old / "human.md").read_text() == "A secret\n"
        assert await GitMirror(mirror, store, "sam").remove()
    assert repositories(mirror) == []


async def test_a_store_put_back_from_a_backup_is_the_truth(mirror):
    async with blueprint().open("sam", git=mirror) as soul:
        backup = await soul.export()
        await soul.edit_block("human", "Lost")
    async with open_store() as store:
        await store.import_soul(backup)
        async with blueprint().open("sam", store=store) as soul:
            await soul.edit_block("persona", "New")
        await GitMirror(mirror, store, "sam").catch_up()
    assert log(mirror / "sam")[3:] == ["Change persona"]


async def test_a_failing_mirror_fails_no_turn_and_catches_up(location, mirror, caplog):
    mirror.write_text("A file where the folder should be")
    async with blueprint(note_and_echo).open("sam", store=location, git=mirror) as soul:
        assert (await soul.send("one")).text == "re: one"
        assert caplog.text.count("is behind") == 1
        mirror.unlink()
        await soul.send("two")
    assert log(mirror / "sam")[3:] == ["Change human"] * 2


@pytest.mark.parametrize("link", [False, True])
async def test_a_folder_that_is_not_ours_is_left_alone(mirror, tmp_path, caplog, link):
    theirs = tmp_path / "elsewhere" if link else mirror / "docs"
    theirs.mkdir(parents=True)
    if link:
        mirror.mkdir()
        (mirror / "docs").symlink_to(theirs)
    else:
        (theirs / "human.md").write_text("Mine")
    before = snapshot(theirs)
    async with blueprint().open("docs", git=mirror) as soul:
        assert not await GitMirror(mirror, soul.store, "docs").remove()
    assert snapshot(theirs) == before
    assert "soulmem did not make" in caplog.text


@pytest.mark.parametrize("damage", ["objects/*/*", "refs/heads/main", "index"])
async def test_files_emptied_by_a_power_cut_are_written_again(location, mirror, damage):
    async with blueprint().open("sam", store=location, git=mirror) as soul:
        await soul.edit_block("human", "Likes tea")
    commits = log(mirror / "sam", "%H")
    for file in (mirror / "sam/.git").glob(damage):
        file.unlink()
        file.touch()
    async with blueprint().open("sam", store=location, git=mirror):
        assert log(mirror / "sam", "%H") == commits


async def test_a_persons_own_commits_stay_and_their_edits_do_not(location, mirror):
    sam = mirror / "sam"
    async with blueprint().open("sam", store=location, git=mirror) as soul:
        (sam / "notes.txt").write_text("Mine")
        git(sam, "add", "notes.txt")
        git(sam, "commit", "-m", "Add my notes")
        (sam / "persona.md").write_text("Edited by hand")
        await soul.edit_block("human", "Likes tea")
        assert value(soul, "persona") == "I am Ada."
    assert log(sam)[3:] == ["Add my notes", "Change human"]
    assert (sam / "notes.txt").read_text() == "Mine"


async def test_a_shared_block_shows_in_each_souls_repository(location, mirror):
    town = blueprint(None, Block("town", shared=True, id="town"))
    async with (
        town.open("a", store=location, git=mirror) as a,
        town.open("b", store=location, git=mirror) as b,
    ):
        await a.edit_block("town", "It rains")
        await b.send("hi")
    assert log(mirror / "b", "%an: %s")[-1] == "another soul: Change town"
    assert (mirror / "b/town.md").read_text() == "It rains\n"


async def test_edits_made_at_once_are_each_committed_once(location, mirror):
    async with (
        blueprint().open("sam", store=location, git=mirror) as soul,
        anyio.create_task_group() as tasks,
    ):
        for number in range(10):
            tasks.start_soon(soul.edit_block, "human", str(number))
    assert log(mirror / "sam")[3:] == ["Change human"] * 10


WRITER = """
import asyncio, itertools, os, sys
from tests.support.souls import blueprint

async def main(store, git):
    async with blueprint().open("sam", store=store, git=git) as soul:
        for number in itertools.count():
            await soul.edit_block("human", f"{os.getpid()} {number}")
            print(flush=True)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.slow
async def test_processes_that_share_it_and_are_killed_lose_no_change(location, mirror):
    command = [sys.executable, "-c", WRITER, location, mirror]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": Path(__file__).parents[3]}
    pause = random.Random(1)
    for _ in range(3):
        writers = [subprocess.Popen(command, **pipes) for _ in range(3)]
        started = [writer.stdout.readline() for writer in writers]
        for writer in writers:
            time.sleep(pause.uniform(0, 0.1))
            writer.kill()
        assert [writer.communicate()[1] for writer in writers] == [b""] * 3
        assert all(started)
    async with blueprint().open("sam", store=location, git=mirror) as soul:
        changes = await soul.store.block_history("sam")
    trailers = log(mirror / "sam", "%(trailers:key=Revision,valueonly)")
    assert list(map(int, trailers)) == [change.revision for change in changes]
    assert (mirror / "sam/human.md").read_text() == f"{changes[-1].after}\n"
    assert repositories(mirror) == [mirror / "sam"]


async def test_without_the_extra_the_error_says_how_to_install_it(mirror, monkeypatch):
    monkeypatch.setitem(sys.modules, "dulwich", None)
    with pytest.raises(UsageError, match=r"soulmem\[git\]"):
        async with Blueprint("Ada", blocks=ChatMemory()).open(git=mirror):
            pass


@pytest.mark.parametrize("opened_with_git", [True, False])
async def test_forgetting_rewrites_history_and_keeps_what_people_added(
    location, mirror, opened_with_git
):
    ada, repository = blueprint(note_and_echo), mirror / "sam"
    async with ada.open("sam", store=location, git=mirror) as soul:
        for text in ("I like tea.", "My word is zqsecret."):
            await soul.send(text)
        (repository / "README.txt").write_text("Mine.")
        git(repository, "add", ".")
        git(repository, "commit", "-m", "Add my own file")
        git(repository, "tag", "-a", "mine", "-m", "My tag")
        git(repository, "gc", "--quiet")
        await soul.send("I like jam.")
    async with ada.open("sam", store=location, git=mirror if opened_with_git else None) as soul:
        await soul.forget("zqsecret")
    async with ada.open("sam", store=location, git=mirror) as soul:
        await soul.send("And bread.")

    objects = [shutil.which("git"), "-C", repository, "cat-file", "--batch-all-objects", "--batch"]
    assert b"zqsecret" not in subprocess.run(objects, capture_output=True, check=True).stdout
    assert "Add my own file" in log(repository) and repositories(mirror) == [repository]
    assert git(repository, "show", "mine:human.md", "mine:README.txt") == "I like tea.\nMine."
    assert (repository / "human.md").read_text() == "I like tea.\nI like jam.\nAnd bread.\n"
