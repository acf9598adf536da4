"""Look up what a scenario names: roles, and the user's own code."""

import importlib
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError, ValidationInfo

from arena.core.errors import InputError, explain, unknown
from arena.core.paths import BUNDLED
from arena.core.roles import Role
from arena.core.yamlfile import read_yaml


@dataclass(frozen=True)
class Library:
    """Passed to pydantic as validation context while a scenario is read."""

    folder: Path = Path()  # the scenario's
    inline: dict[str, Any] = field(default_factory=dict)  # its `roles:`

    @staticmethod
    def of(info: ValidationInfo) -> "Library":
        return info.context if isinstance(info.context, Library) else Library()

    def path(self, path: str) -> Path:
        """A path relative to the scenario. A copy of a bundled scenario still finds the bundled data."""
        beside, bundled = self.folder / Path(path).expanduser(), BUNDLED / "scenarios" / path
        return Path(os.path.normpath(bundled if bundled.exists() and not beside.exists() else beside))

    def role_files(self) -> dict[str, Path]:
        """By name. A role near the scenario hides a bundled one."""
        folders = (BUNDLED / "roles", self.folder.absolute().parent / "roles", self.folder / "roles")
        return {path.stem: path for folder in folders for path in sorted(folder.glob("*.y*ml"))}

    def role(self, settings: dict[str, Any]) -> Role:
        """Build a role from its settings, on top of the role that their `role` key names."""
        return Role.model_validate(self._extend(settings, ()), context=self)

    def load(self, path: str) -> Any:
        """Import `package.module:name` or `file.py:name`, looking beside the scenario first."""
        module, _, name = path.rpartition(":")
        file = self.folder / module
        home, module = (file.parent, file.stem) if module.endswith(".py") else (self.folder, module)
        sys.path[:0] = [folder for folder in (str(home.absolute()), str(Path.cwd())) if folder not in sys.path]
        try:
            return getattr(importlib.import_module(module), name)
        except Exception as error:
            raise InputError(f"cannot import {path!r}: {type(error).__name__}: {error}") from error

    def _extend(self, settings: dict[str, Any], chain: tuple[str, ...]) -> dict[str, Any]:
        own = {key: value for key, value in settings.items() if key != "role"}
        if "role" not in settings:
            return own
        name, files = str(settings["role"]), self.role_files()
        if name in self.inline and name not in chain:
            # Inline settings adjust the role file of the same name, if there is one.
            base = {"role": name} if name in files else {}
            found = self._checked(base, self.inline[name], f"roles.{name}", (*chain, name))
        elif name in files and str(files[name]) not in chain:
            found = self._checked({}, read_yaml(files[name]), str(files[name]), (*chain, name, str(files[name])))
        elif name in chain:
            raise InputError(f"the role {name!r} is based on itself")
        else:
            raise InputError(unknown("role", name, [*files, *self.inline]))
        return found | {"name": name} | own

    def _checked(self, base: dict[str, Any], settings: object, place: str, chain: tuple[str, ...]) -> dict[str, Any]:
        """Validate a role where it is written, so that an error names that place."""
        if not isinstance(settings, dict):
            raise InputError(f"{place}: a role is a mapping with a `duty`")
        extended = self._extend(base | settings, chain)
        try:
            Role.model_validate(extended, context=self)
        except ValidationError as error:
            raise explain(error, place) from error
        return extended
