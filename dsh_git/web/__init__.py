"""The local page: the same actions as the command line, in a browser."""
