"""Setting a repository and the host up, and saying how things stand."""

from dsh_git.setup import plugin
from dsh_git.setup.health import Status, installation, status
from dsh_git.setup.hooks import HookHealth
from dsh_git.setup.install_plans import InstallPlan, UninstallPlan, installed_roots
