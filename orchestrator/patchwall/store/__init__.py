"""The database, which owns the truth: SQLite by default, PostgreSQL for several orchestrators."""
