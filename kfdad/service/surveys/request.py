"""The arguments of a request about surveys, checked as they are taken."""

import io
from dataclasses import dataclass, field
from typing import IO, Any

from kfdad import fields


@dataclass(frozen=True)
class Request:
    arguments: dict[str, Any]
    body: IO[bytes] = field(default_factory=io.BytesIO)  # what was uploaded, or is to be downloaded

    def get(self, key: str) -> Any:
        return self.arguments.get(key)

    def name(self, key: str) -> str:
        return fields.name(self.get(key), key)

    def optional_name(self, key: str) -> str | None:
        return fields.optional_name(self.get(key), key)

    def number(self, key: str) -> int:
        return int(fields.number(self.get(key), key, 0, 1e12))

    @property
    def site(self) -> str | None:
        return self.optional_name("site")
