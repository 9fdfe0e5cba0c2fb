"""What Git would not publish, and the notes that take its place in a session."""

from dsh_git.privacy.private_paths import PrivatePaths
from dsh_git.privacy.withholding import Withheld, withhold
