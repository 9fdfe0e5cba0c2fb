"""The command line: parse, call a feature, present."""
