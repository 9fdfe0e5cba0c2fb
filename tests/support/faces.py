"""An import-linter contract: other packages import only a package's face, which is its `__init__.py`."""

import ast
from pathlib import Path

from importlinter import Contract, ContractCheck, output

ROOT = Path(__file__).parents[2]


def _package(module):
    return ".".join(module.split(".")[:2])


def _face(package):
    """The package itself, and the modules that it offers whole."""
    path = ROOT.joinpath(*package.split("."), "__init__.py")
    statements = ast.parse(path.read_text(encoding="utf-8")).body if path.exists() else []
    offered = (line for line in statements if isinstance(line, ast.ImportFrom) and line.module == package)
    return {package, *(f"{package}.{alias.name}" for line in offered for alias in line.names)}


class Faces(Contract):
    def check(self, graph, verbose):
        breaches = [
            f"{importer} -> {imported}"
            for importer in sorted(graph.modules - {"dsh_git.__main__"})
            for imported in graph.find_modules_directly_imported_by(importer)
            if _package(imported) != _package(importer) and imported not in _face(_package(imported))
        ]
        return ContractCheck(kept=not breaches, metadata={"breaches": breaches})

    def render_broken_contract(self, check):
        for breach in check.metadata["breaches"]:
            output.print_error(breach)
