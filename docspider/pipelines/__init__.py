"""What happens to items: first the database, then the files beside it."""
