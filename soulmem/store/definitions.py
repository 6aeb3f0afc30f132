"""Keeps the definition of a blueprint that has no source code, such as a character card's.

The store does not look inside it. Souls with equal definitions share one copy, which is deleted
with the last of them. Like a blueprint's code, it is no part of a mind, so a rewind leaves it.
"""

import hashlib
from dataclasses import dataclass, field
from typing import Self

from soulmem.store.db.database import Tx

_OF_SOUL = "FROM soul_definitions JOIN definitions USING (digest) WHERE soul = ?"


@dataclass(frozen=True, slots=True)
class StoredDefinition:
    """A definition's text, and the digest that it is stored under."""

    text: str = field(repr=False)
    digest: str

    @classmethod
    def of(cls, text: str) -> Self:
        """Return the text with its digest."""
        return cls(text, hashlib.sha256(text.encode()).hexdigest())


@dataclass(frozen=True, slots=True)
class DefinitionTx:
    """One soul's definition inside a transaction."""

    _tx: Tx
    _soul: int

    def read(self) -> str | None:
        """Return the definition's text, or None if the soul has none."""
        rows = self._tx.run(f"SELECT body {_OF_SOUL}", self._soul)
        return str(rows[0][0]) if rows else None

    def write(self, definition: StoredDefinition) -> None:
        """Give the soul this definition, in place of any other."""
        tx, digest = self._tx, definition.digest
        if tx.run(f"SELECT 1 {_OF_SOUL} AND digest = ?", self._soul, digest):
            return
        self.delete()
        # The update changes nothing, but it locks the row against a `delete` in another soul.
        sql = "INSERT INTO definitions (digest, body) VALUES (?, ?) ON CONFLICT (digest)"
        tx.run(f"{sql} DO UPDATE SET digest = excluded.digest", digest, definition.text)
        tx.run("INSERT INTO soul_definitions (soul, digest) VALUES (?, ?)", self._soul, digest)

    def delete(self) -> None:
        """Take the soul's definition away, and delete it unless another soul has it."""
        tx = self._tx
        for (digest,) in tx.run("SELECT digest FROM soul_definitions WHERE soul = ?", self._soul):
            tx.run(f"SELECT 1 FROM definitions WHERE digest = ?{tx.lock}", digest)
            tx.run("DELETE FROM soul_definitions WHERE soul = ?", self._soul)
            if not tx.run("SELECT 1 FROM soul_definitions WHERE digest = ? LIMIT 1", digest):
                tx.run("DELETE FROM definitions WHERE digest = ?", digest)
