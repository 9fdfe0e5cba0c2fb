"""pygit2 and the git command."""
