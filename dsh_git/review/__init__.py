"""Reading sessions: transcripts, search, links from commits and lines, and opening their files."""

from dsh_git.review import open_in_app, pages, ranges, session_search, stories, turns
from dsh_git.review.line_blame import BlamedFile, blame
from dsh_git.review.log import keys_by_commit, log, newest_behind
from dsh_git.review.log_edits import edits_in_log
from dsh_git.review.outlines import Outline
from dsh_git.review.search_index import SearchHit
from dsh_git.review.session_view import show, show_with_changes
from dsh_git.review.trailers import add_trailers
from dsh_git.review.transcripts import Overview, overview
