"""Worktree scans, the content store, journals and resource trackers."""
