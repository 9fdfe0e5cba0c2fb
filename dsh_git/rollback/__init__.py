"""Planning a rollback, applying it, and recovering from an interrupted one."""
