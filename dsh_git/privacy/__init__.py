"""What Git would not publish: where such text came into a session, and wherever it went from there."""

from dsh_git.privacy import messages, own_files
from dsh_git.privacy.passages import Passage, Passages
from dsh_git.privacy.private_paths import PrivatePaths
from dsh_git.privacy.withholding import Withheld, follow, withhold
