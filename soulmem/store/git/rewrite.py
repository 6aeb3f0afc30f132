"""Rewrites a mirror's history after a soul has forgotten something, and deletes the old objects.

Every commit, branch, tag and stash that people added is kept. In their own versions of a block's
file, only the lines go that went from ours. Each step can be repeated after a crash.
"""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from dulwich.index import Index, IndexEntry
from dulwich.objects import S_ISGITLINK, Blob, Commit, ObjectID, ShaFile, Tag, Tree
from dulwich.repo import Repo

_IDS_IN_A_LOG = re.compile(rb"^(\w{40}) (\w{40})", re.MULTILINE)


class Corrected(NamedTuple):
    """What one of our commits should now hold. `text` is None if it removed the file."""

    file: bytes
    text: bytes | None
    author: bytes
    message: bytes


def rewrite(repo: Repo, corrected: Callable[[Commit], Corrected | None]) -> None:
    """Correct each of our commits. `corrected` returns None for a commit that is someone else's."""
    git = Path(repo.controldir())
    logs = {file: file.read_bytes() for file in git.glob("logs/**/*") if file.is_file()}
    logged = [id for text in logs.values() for ids in _IDS_IN_A_LOG.findall(text) for id in ids]
    history = _History(repo, corrected, [*repo.refs.as_dict().values(), *logged])
    staged = _clean_working_files(repo, history)
    for file, text in logs.items():
        file.write_bytes(_IDS_IN_A_LOG.sub(lambda m: b" ".join(map(history.id, m.groups())), text))
    for name, id in repo.refs.as_dict().items():
        if history.id(id) != id:
            repo.refs.set_if_equals(name, id, history.id(id))
    # These may name objects that are about to go. Git does without them, or makes them again.
    for cache in ("ORIG_HEAD", "objects/info/commit-graph", "objects/pack/multi-pack-index"):
        (git / cache).unlink(missing_ok=True)
    shutil.rmtree(git / "objects/info/commit-graphs", ignore_errors=True)
    roots = [*repo.refs.as_dict().values(), *map(history.id, logged), *staged]
    if unused := set(repo.object_store) - _reachable(repo, roots):
        repo.object_store.repack(exclude=unused)


class _History:
    """Adds a corrected copy of each commit and tag that the roots lead to."""

    def __init__(
        self, repo: Repo, corrected: Callable[[Commit], Corrected | None], roots: list[ObjectID]
    ) -> None:
        self._repo = repo
        self._new: dict[bytes, ObjectID] = {}
        self.gone: dict[bytes, set[bytes]] = defaultdict(set)
        """The lines that were erased, for each file."""
        earlier: dict[ObjectID, list[ObjectID]] = {}
        waiting = [id for id in roots if id in repo.object_store]
        while waiting:
            if (id := waiting.pop()) not in earlier:
                found = repo[id]
                tagged = [found.object[1]] if isinstance(found, Tag) else []
                earlier[id] = found.parents if isinstance(found, Commit) else tagged
                waiting += earlier[id]
        for id in TopologicalSorter(earlier).static_order():
            if isinstance(old := repo[id], Commit):
                self._new[id] = self._commit(old, corrected(old))
            elif isinstance(old, Tag) and (target := self.id(old.object[1])) != old.object[1]:
                old.object, old.signature = (old.object[0], target), None
                self._new[id] = self._add(old)

    def id(self, old: bytes) -> ObjectID:
        """Return the id of a commit's or a tag's corrected copy."""
        return self._new.get(old, ObjectID(old))

    def without_gone_lines(self, file: bytes, text: bytes) -> bytes:
        """Return someone's version of a block's file without the erased lines."""
        lines = text.splitlines(keepends=True)
        return b"".join(line for line in lines if line.strip() not in self.gone[file])

    def cleaned_blob(self, file: bytes, id: ObjectID) -> ObjectID:
        """Add a blob without the erased lines, and return its id."""
        return self._add(Blob.from_string(self.without_gone_lines(file, self._text(id))))

    def _commit(self, old: Commit, ours: Corrected | None) -> ObjectID:
        tree, own = self._tree(old.id), {}
        if ours and ours.text is not None and ours.file in tree:
            before = self._text(tree[ours.file][1])
            lines = [{line.strip() for line in text.splitlines()} for text in (before, ours.text)]
            self.gone[ours.file] |= lines[0] - lines[1] - {b""}
            own[ours.file] = self._add(Blob.from_string(ours.text))
        parents = [(self._tree(id), self._tree(self.id(id))) for id in old.parents]
        for file in self.gone.keys() & set(tree):
            mode, id = entry = tree[file]
            same = (new[file][1] for was, new in parents if file in was and was[file] == entry)
            tree[file] = mode, own.get(file) or next(same, None) or self.cleaned_blob(file, id)
        id = old.id
        old.tree, old.parents = self._add(tree), [self.id(parent) for parent in old.parents]
        if ours:
            old.author, old.message = ours.author, ours.message
        if old.id != id:
            old.gpgsig = None
        return self._add(old)

    def _tree(self, commit: ObjectID) -> Tree:
        found = self._repo[commit]
        tree = self._repo[found.tree] if isinstance(found, Commit) else None
        if not isinstance(tree, Tree):
            raise ValueError(f"{commit.decode()} is not a commit")
        return tree

    def _text(self, blob: ObjectID) -> bytes:
        return self._repo[blob].as_raw_string()

    def _add(self, new: ShaFile) -> ObjectID:
        if new.id not in self._repo.object_store:
            self._repo.object_store.add_object(new)
        return new.id


def _clean_working_files(repo: Repo, history: _History) -> list[ObjectID]:
    """Clean the block files on disk and in the index, and return the ids that the index holds."""
    index = Index(repo.index_path(), read=False)  # A new one has no cache of the old trees.
    for name, entry in repo.open_index().items():
        if isinstance(entry, IndexEntry) and history.gone.get(name):
            entry.sha = history.cleaned_blob(name, entry.sha)
        index[name] = entry
    index.write()
    for name in history.gone:
        if (file := Path(repo.path, os.fsdecode(name))).is_file() and not file.is_symlink():
            file.write_bytes(history.without_gone_lines(name, file.read_bytes()))
    return [entry.sha for _, entry in index.items() if isinstance(entry, IndexEntry)]


def _reachable(repo: Repo, roots: Iterable[ObjectID]) -> set[ObjectID]:
    found: set[ObjectID] = set()
    waiting = list(roots)
    while waiting:
        if (id := waiting.pop()) in found or id not in repo.object_store:
            continue
        found.add(id)
        match repo[id]:
            case Commit() as commit:
                waiting += [commit.tree, *commit.parents]
            case Tree() as tree:
                waiting += [sha for _, mode, sha in tree.items() if not S_ISGITLINK(mode)]
            case Tag() as tag:
                waiting.append(tag.object[1])
    return found
