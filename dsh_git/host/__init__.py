"""The only code that knows DSH: its formats, store, registry and patch file."""
