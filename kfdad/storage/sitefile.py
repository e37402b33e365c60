"""A whole site as one zip: what `kfdad export` writes, and how clients and the daemon pass surveys."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from kfdad.errors import InputError
from kfdad.positioning.upkeep.memory import Learned
from kfdad.records import Scan
from kfdad.storage import fields
from kfdad.storage.files import DAMAGE, lines_of, open_archive
from kfdad.storage.learned import learned_json, parse_learned
from kfdad.storage.scanlog import parse_lines
from kfdad.storage.site import MAX_IMAGE_BYTES, Site, image_type

# Version 2 added learned.json and ignored_names, so a file of version 1 reads as one that has neither.
VERSION = 2
_HEADER, _SURVEY, _LEARNED = "site.json", "survey.jsonl", "learned.json"


def write_site(
    file: IO[bytes], site: Site, lines: Iterable[str], images: dict[str, bytes], learned: Learned | None = None
) -> None:
    """`lines` are those of a scan log, and `images` are by floor."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr(_HEADER, json.dumps({"version": VERSION, **site.to_dict()}, indent=1))
        if learned and any(learned.portable()):
            archive.writestr(_LEARNED, learned_json(learned.portable()))
        for number, floor in enumerate(site.plans):
            archive.writestr(f"plan-{number}", images[floor], zipfile.ZIP_STORED)
        with archive.open(_SURVEY, "w", force_zip64=True) as member:
            for line in lines:
                member.write(line.encode() + b"\n")


class SiteFile:
    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name = name
        with self._reading():
            self._archive = open_archive(file, name)
            with fields.at(name):
                header = fields.json_object(self._member(_HEADER))
                if header.get("version") not in range(1, VERSION + 1):
                    raise InputError(f"it has format version {fields.shown(header.get('version'))}; upgrade kfdad")
                self.site = Site.from_dict(header)

    def images(self) -> Iterator[tuple[str, bytes]]:
        with self._reading(), fields.at(self._name):
            for number, floor in enumerate(self.site.plans):
                image = self._member(f"plan-{number}")
                image_type(image)
                yield floor, image

    def learned(self) -> Learned:
        with self._reading(), fields.at(f"{self._name}/{_LEARNED}"):
            return (
                parse_learned(self._member(_LEARNED)).portable() if _LEARNED in self._archive.namelist() else Learned()
            )

    def scans(self) -> Iterator[Scan]:
        with self._reading(), self._archive.open(_SURVEY) as member:
            yield from parse_lines(lines_of(member, self._name), f"{self._name}/{_SURVEY}", survey=True)

    def _member(self, name: str) -> bytes:
        if self._archive.getinfo(name).file_size > MAX_IMAGE_BYTES:
            raise InputError(f"its {name} is over {MAX_IMAGE_BYTES >> 20} MB")
        return self._archive.read(name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (*DAMAGE, KeyError, ValueError, OverflowError, OSError) as error:
            raise InputError(
                f"{self._name}: this is no site file, or it is damaged ({error}); export it again"
            ) from None
