"""The database and the files beside it. Every SQL statement is in this package."""
