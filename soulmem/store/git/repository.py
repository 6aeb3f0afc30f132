"""The mirror's repository on disk. Calls block, and a caller that writes holds the lock."""

import os
import re
import shutil
import stat
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from dulwich.errors import ChecksumMismatch, FileFormatException, NotGitRepository
from dulwich.index import Index, index_entry_from_stat
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree
from dulwich.refs import HEADREF, Ref
from dulwich.repo import Repo

from soulmem.core.errors import StoreError
from soulmem.core.frozen import new_id
from soulmem.store.background import logger
from soulmem.store.git.rewrite import Corrected, rewrite
from soulmem.store.history import BlockChange

T = TypeVar("T", bound=ShaFile)

_MAIN = Ref(b"refs/heads/main")
_FILE_MODE = 0o100644
_TRAILERS = re.compile(rb"\n\nBlock: (.*)\nRevision: (\d{1,18})\nStamp: (\w+)\n\Z")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_DAMAGE = (
    KeyError,
    ValueError,
    zlib.error,
    ChecksumMismatch,
    FileFormatException,
    NotGitRepository,
)


@dataclass(frozen=True, slots=True)
class Mark:
    """The trailers of one of our commits, which identify the change that it mirrors."""

    commit: str
    label: str
    revision: int
    stamp: str


class Repository:
    """A repository whose `main` branch gains a commit for each change to a block."""

    def __init__(self, path: Path, file_name: Callable[[str], str]) -> None:
        self._path, self._file_name = path, file_name
        self._writing = path / ".git" / "soulmem-writing"
        self._forgot = path / ".git" / "soulmem-forgot"

    def marks(self) -> list[Mark]:
        """Return all of our commits, newest first, or none if the repository cannot be read."""
        with suppress(OSError, *_DAMAGE), Repo(self._path) as repo:
            return list(_marks(repo))
        return []

    def last_mark(self) -> Mark | None:
        """Return our newest commit. A damaged repository is renamed; one we did not make raises."""
        if not _is_ours(self._path):
            if self._path.is_symlink() or (self._path.exists() and any(self._path.iterdir())):
                raise StoreError("Something that soulmem did not make is there. Move it away.")
            return None
        try:
            with Repo(self._path) as repo:
                if tip := _tip(repo):
                    for _, mode, sha in _read(repo, tip.tree, Tree).items():
                        if mode == _FILE_MODE:
                            _read(repo, sha, Blob)
                return next(_marks(repo), None)
        except _DAMAGE as error:
            self.set_aside(f"it is damaged ({error!r})")
            return None

    def append(self, changes: Sequence[tuple[BlockChange, str]]) -> None:
        """Commit stamped changes, all or none, and bring the working files up to date."""
        if not _is_ours(self._path):
            self._create()
        with self._open_for_writing() as repo:
            tip = _tip(repo)
            old, tree = (tip.id, _read(repo, tip.tree, Tree)) if tip else (None, Tree())
            for change, stamp in changes:
                tip = self._commit(repo, tree, tip, change, stamp)
            if changes and tip and not repo.refs.set_if_equals(_MAIN, old, tip.id):
                raise StoreError("Another program moved its main branch.")
            if repo.refs.read_ref(HEADREF) == b"ref: " + _MAIN:  # Or a person checked out another.
                self._check_out(repo, tree)

    def has_forgotten(self, revision: int) -> bool:
        """Return True if `correct` was run for the forgetting that made this revision."""
        return self._forgot.exists() and self._forgot.read_text() == str(revision)

    def correct(self, changes: Sequence[tuple[BlockChange, str]], revision: int) -> None:
        """Rewrite our commits to hold these changes, as they are since a `revision` forgot."""
        by_trailers = {_trailers(change, stamp): (change, stamp) for change, stamp in changes}

        def corrected(commit: Commit) -> Corrected | None:
            found = _TRAILERS.search(commit.message)
            if not found or (known := by_trailers.get(found[0].decode().strip())) is None:
                return None
            change, stamp = known
            name, author = self._file_name(change.label).encode(), _identity(change.author)
            return Corrected(name, _file_text(change), author, _message(change, stamp))

        with self._open_for_writing() as repo:
            rewrite(repo, corrected)
        self._forgot.write_text(str(revision))

    def set_aside(self, why: str) -> None:
        """Rename the repository. It may be the last copy of a lost store, so it is not deleted."""
        name = f"{self._path.name}.until-{datetime.now(UTC):%Y%m%d-%H%M%S}-{new_id(2)}"
        self._path.rename(self._path.with_name(name))
        logger.warning("The git mirror %s starts anew, as %s. It is now %s.", self._path, why, name)

    def copies(self) -> list[Path]:
        """Return the paths of the repository and its renamed copies, if soulmem made them."""
        paths = [self._path, *self._path.parent.glob(f"{self._path.name}.until-*")]
        return [path for path in paths if _is_ours(path)]

    def remove(self) -> None:
        """Delete all the `copies`."""
        for path in self.copies():
            for file in path.glob(".git/objects/*/*"):
                file.chmod(stat.S_IREAD | stat.S_IWRITE)  # Windows deletes no read-only file.
            shutil.rmtree(path)

    @contextmanager
    def _open_for_writing(self) -> Iterator[Repo]:
        if self._writing.exists():  # The last writer died, and git's own locks do not expire.
            for lock in self._writing.parent.rglob("*.lock"):
                lock.unlink()
        self._writing.touch()
        with Repo(self._path) as repo:
            yield repo
        self._writing.unlink()

    def _create(self) -> None:
        new = self._path.with_name(f".{self._path.name}.new")
        shutil.rmtree(new, ignore_errors=True)
        Repo.init(new, mkdir=True, default_branch=b"main").close()
        (new / ".git" / "soulmem").touch()
        with suppress(FileNotFoundError):
            self._path.rmdir()
        new.rename(self._path)

    def _commit(
        self, repo: Repo, tree: Tree, parent: Commit | None, change: BlockChange, stamp: str
    ) -> Commit:
        """Apply a change to `tree` and commit it. The id depends only on the soul's history."""
        name = self._file_name(change.label).encode()
        if (text := _file_text(change)) is not None:
            blob = Blob.from_string(text)
            repo.object_store.add_object(blob)
            tree.add(name, _FILE_MODE, blob.id)
        elif name in tree:
            del tree[name]
        commit = Commit()
        commit.tree, commit.parents = tree.id, [parent.id] if parent else []
        commit.author, commit.committer = _identity(change.author), _identity("soulmem")
        commit.author_time = commit.commit_time = max(0, int(change.time.timestamp()))
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = _message(change, stamp)
        repo.object_store.add_object(tree)
        repo.object_store.add_object(commit)
        return commit

    def _check_out(self, repo: Repo, tree: Tree) -> None:
        index = Index(repo.index_path(), read=False)
        with suppress(Exception):  # A damaged index is simply written again.
            index.read()
        gone = [name for name in index if name not in tree and re.fullmatch(rb"[^/\\]+\.md", name)]
        for name in gone:
            (self._path / os.fsdecode(name)).unlink(missing_ok=True)
            del index[name]
        for name, mode, sha in tree.items():
            file = self._path / os.fsdecode(name)
            if mode != _FILE_MODE or file.suffix != ".md" or file.parent != self._path:
                continue  # Someone's own commit added it.
            text = _read(repo, sha, Blob).data
            if file.is_symlink() or not file.is_file() or file.read_bytes() != text:
                scratch = self._writing.with_suffix(".md")
                scratch.write_bytes(text)
                scratch.replace(file)
            index[name] = index_entry_from_stat(file.stat(), sha, _FILE_MODE)
        index.write()


def _is_ours(path: Path) -> bool:
    return not path.is_symlink() and (path / ".git" / "soulmem").is_file()


def _read(repo: Repo, id: ObjectID, kind: type[T]) -> T:
    if not isinstance(found := repo[id], kind):
        raise ValueError(f"{id.decode()} is not a {kind.__name__}")
    return found


def _tip(repo: Repo) -> Commit | None:
    return _read(repo, repo.refs[_MAIN], Commit) if _MAIN in repo.refs else None


def _marks(repo: Repo) -> Iterator[Mark]:
    commit = _tip(repo)
    while commit is not None:
        if found := _TRAILERS.search(commit.message):
            yield Mark(commit.id.decode(), found[1].decode(), int(found[2]), found[3].decode())
        commit = _read(repo, commit.parents[0], Commit) if commit.parents else None


def _identity(author: str) -> bytes:
    name = " ".join(_CONTROLS.sub(" ", re.sub("[<>]", " ", author)).split())[:200]
    return f"{name or 'unknown'} <soulmem@localhost>".encode()


def _message(change: BlockChange, stamp: str) -> bytes:
    verb = "Add" if change.before is None else "Remove" if change.after is None else "Change"
    words = _CONTROLS.sub("", f"{verb} {change.label}\n\n{change.reasoning.strip()}").strip()
    return f"{words}\n\n{_trailers(change, stamp)}\n".encode()


def _trailers(change: BlockChange, stamp: str) -> str:
    return f"Block: {change.label}\nRevision: {change.revision}\nStamp: {stamp}"


def _file_text(change: BlockChange) -> bytes | None:
    return None if change.after is None else (change.after and f"{change.after}\n").encode()
