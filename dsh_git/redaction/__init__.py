"""Finding and replacing secrets in JSON values. Nothing here reads or writes a user's files."""
