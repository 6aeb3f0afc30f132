"""The databases: connections, transactions and tables, on SQLite and on Postgres."""
