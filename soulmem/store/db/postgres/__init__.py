"""The Postgres dialect: one database that many machines can share."""

from importlib.util import find_spec

from soulmem.core.errors import missing_extra

if find_spec("psycopg") is None:
    raise missing_extra("A Postgres store", "postgres")

from soulmem.store.db.postgres.database import Postgres

__all__ = ["Postgres"]
