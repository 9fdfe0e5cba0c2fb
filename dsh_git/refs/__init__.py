"""Session refs, their sync with a remote, and their links to commits."""
