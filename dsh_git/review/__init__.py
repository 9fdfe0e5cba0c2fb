"""Reading sessions: transcripts, the links from commits and lines to them, and opening their files."""

from dsh_git.review import opening, pages, turns
from dsh_git.review.blaming import blame
from dsh_git.review.links import add_trailers, log
from dsh_git.review.transcripts import Overview, overview
