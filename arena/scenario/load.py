"""Read a scenario file, with any overrides."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from arena.core.errors import InputError, explain, unknown
from arena.core.library import Library
from arena.core.paths import BUNDLED, locate
from arena.core.yamlfile import read_yaml
from arena.scenario.model import Scenario


def load_scenario(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """`overrides` maps dotted keys to values, as in {"configs.review.max_rounds": 1}."""
    file = _find(path)
    data = read_yaml(file)
    if not isinstance(data, dict):
        raise InputError(f"{path}: a scenario is a mapping with `model`, `dataset` and `configs`")
    data = {"name": file.stem} | data
    for key, value in (overrides or {}).items():
        try:
            data = _with(data, key.split("."), deepcopy(value))
        except (LookupError, ValueError, TypeError) as error:
            raise InputError(f"{path}: cannot set {key}: the scenario has no such place") from error
    roles = data.get("roles")
    try:
        return Scenario.model_validate(data, context=Library(file.parent, roles if isinstance(roles, dict) else {}))
    except ValidationError as error:
        raise explain(error, path) from error


def bundled_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted((BUNDLED / "scenarios").glob("*.yaml"))}


def _find(path: str | Path) -> Path:
    if (file := locate(path)).is_file():
        return file
    bundled = bundled_scenarios()
    if str(path) in bundled:
        return bundled[str(path)]
    hint = "" if file.stem in bundled else f", and {unknown('bundled scenario', file.stem, bundled)}"
    raise InputError(f"{path}: there is no such file{hint}")


def _with(node: Any, keys: list[str], value: object) -> Any:
    """A copy of `node` with one value replaced. Copying keeps a YAML alias from changing in two places."""
    if not keys:
        return value
    key, *rest = keys
    if isinstance(node, list):
        copy = list(node)
        copy[int(key)] = _with(copy[int(key)], rest, value)
        return copy
    child = (node or {}).get(key) if isinstance(node, dict | None) else node[key]
    if rest and isinstance(child, str):  # the short form of a dataset or a seat
        child = {"path" if key == "dataset" else "role": child}
    return (node or {}) | {key: _with(child, rest, value)}
