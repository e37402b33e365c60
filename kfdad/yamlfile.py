"""Files that people write by hand: YAML, with errors that name the line."""

import difflib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from kfdad.errors import InputError

MAX_BYTES = 1 << 20


class Section(dict[str, Any]):
    """A mapping that knows where each of its keys was written."""

    def __init__(self, where: str) -> None:
        self.where = where
        self.lines: dict[str, str] = {}

    def allow_only(self, keys: Collection[str]) -> None:
        for key in self:
            if key not in keys:
                close = difflib.get_close_matches(key, keys, 1)
                cure = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(keys)}"
                raise InputError(f"{self.lines[key]}: unknown key {key!r}; {cure}")


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # they can expand without bound
            raise yaml.MarkedYAMLError(
                problem="aliases are not supported; put text with * in quotes", problem_mark=self.get_mark()
            )
        return super().compose_node(parent, index)

    def section(self, node: yaml.MappingNode) -> Section:
        section = Section(f"{self.name}:{node.start_mark.line + 1}")
        for key_node, value_node in node.value:
            key = str(self.construct_scalar(key_node))
            if key in section:
                raise yaml.MarkedYAMLError(problem=f"{key!r} is given twice", problem_mark=key_node.start_mark)
            section[key] = self.construct_object(value_node, deep=True)
            section.lines[key] = f"{self.name}:{key_node.start_mark.line + 1}"
        return section


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.section)


def read_yaml(path: Path, verbatim: bool = False) -> Any:
    """With `verbatim`, every value is text: a room called 010 or `no` keeps its name."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: the file is over {MAX_BYTES >> 20} MB")
    try:
        with path.open("rb") as file:
            loader = _Loader(file)
            if verbatim:
                loader.yaml_implicit_resolvers = {}
            return loader.get_single_data()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cure = "; put text with * in quotes" * ("alias" in str(error.context))
        raise InputError(f"{path}:{line}: {error.problem}{cure}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not YAML text ({str(error).splitlines()[0]})") from None
