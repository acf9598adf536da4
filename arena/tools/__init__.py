"""The tools that a role can be granted. Each registers its name when its module is imported."""

from arena.tools import files, function, python, search

__all__ = ["files", "function", "python", "search"]
