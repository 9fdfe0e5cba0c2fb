"""A person and two sessions at one worktree, in seeded stories. `STORIES=5000` tells that many."""

import os

import pytest

from tests.support.stories import Story

STORIES = int(os.environ.get("STORIES", 60))
FIRST = int(os.environ.get("FIRST_STORY", 0))
BATCH = 10


@pytest.mark.parametrize("start", range(FIRST, FIRST + STORIES, BATCH))
@pytest.mark.slow
def test_nothing_that_the_person_wrote_is_lost_and_success_means_the_twins_tree(start, tmp_path, monkeypatch):
    for seed in range(start, start + BATCH):
        with Story(tmp_path / str(seed), seed, monkeypatch) as story:
            story.tell()
