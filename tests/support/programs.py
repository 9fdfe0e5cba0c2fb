import shutil

import pytest

from tests.conftest import IN_CI


def require(program):
    """The path of a program that pip cannot install. CI installs them all, so it never skips."""
    if path := shutil.which(program):
        return path
    return (pytest.fail if IN_CI else pytest.skip)(f"{program} is not installed")
