"""The local page: the same features as the command line, in a browser."""

from dsh_git.web.app import create_inside
from dsh_git.web.server import listen
from dsh_git.web.standalone import standalone_page
