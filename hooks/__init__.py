"""Files that get installed elsewhere: Git hook scripts, the DSH plugin and CI templates."""
