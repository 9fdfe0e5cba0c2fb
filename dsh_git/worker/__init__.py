"""The process that the DSH plugin starts and talks to."""
