"""Putting our Git hooks beside whatever else a repository runs."""
