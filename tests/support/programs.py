import shutil
import sys
from pathlib import Path

import pytest

from tests.conftest import IN_CI


def require(program):
    """The path of a program that pip cannot install. CI installs them all, so it never skips."""
    if path := shutil.which(program):
        return path
    return (pytest.fail if IN_CI else pytest.skip)(f"{program} is not installed")


def require_product_in_sandbox():
    """Skip unless an agent can run dsh-git in DSH's sandbox, which has an empty /tmp of its own."""
    require("bwrap")
    for place in (Path(sys.prefix), Path(__file__)):
        if place.resolve().is_relative_to("/tmp"):
            pytest.skip(f"DSH's sandbox hides {place}; move it out of /tmp")
