"""Read and write YAML."""

from pathlib import Path
from typing import Any

import yaml

from arena.core.errors import InputError


def read_yaml(path: Path) -> Any:
    try:
        return parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_yaml(text: str | bytes, place: str) -> Any:
    try:
        return yaml.load(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{place}: {line}not valid YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{place}: not valid YAML in UTF-8: {error}") from error


def dump_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=120)
