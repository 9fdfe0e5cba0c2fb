"""Two people share sessions, in seeded stories. `STORIES=2000` tells that many."""

import os

import pytest

from tests.support import push_stories, save_stories

STORIES = int(os.environ.get("STORIES", 30))
FIRST = int(os.environ.get("FIRST_STORY", 0))
QUICK = 2
SEEDS = [
    pytest.param(seed, marks=[pytest.mark.slow] * (seed >= QUICK)) for seed in range(FIRST, FIRST + STORIES)
]


@pytest.mark.parametrize("seed", SEEDS)
def test_what_a_save_hid_never_arrives_and_every_other_turn_does(seed, tmp_path):
    save_stories.tell(tmp_path / "story", seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_push_shares_no_turn_that_is_held_back_and_in_the_end_all_others(seed, tmp_path):
    push_stories.tell(tmp_path / "story", seed)
