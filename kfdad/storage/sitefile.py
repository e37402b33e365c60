"""A whole site as one zip: what `kfdad export` writes, and how clients and the daemon pass surveys."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from kfdad import fields
from kfdad.errors import InputError
from kfdad.positioning.upkeep.memory import Learned
from kfdad.records import Scan
from kfdad.site import Site, image_type
from kfdad.storage.files import DAMAGE, MAX_FILE_BYTES, lines_of, open_archive
from kfdad.storage.learned import learned_json, parse_learned
from kfdad.storage.scanlog import parse_lines

# Version 2 added learned.json, ignored_names and revision, so a file of version 1 reads as one that has none.
VERSION = 2
_HEADER, _SURVEY, _LEARNED = "site.json", "survey.jsonl", "learned.json"
# Of all but the survey, which is never held whole. What a site has learned can be the largest.
_MAX_MEMBER_BYTES = 128 << 20


def write_site(
    file: IO[bytes],
    site: Site,
    lines: Iterable[bytes],
    images: dict[str, bytes],
    learned: Learned | None = None,
    revision: str | None = None,
) -> None:
    """`lines` are those of a scan log, and `images` are by floor. No member has a date, so the bytes are repeatable."""
    header = {"version": VERSION, "revision": revision, **site.to_dict()}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1), zipfile.ZIP_DEFLATED)
        if learned and any(learned.portable()):
            archive.writestr(zipfile.ZipInfo(_LEARNED), learned_json(learned.portable()), zipfile.ZIP_DEFLATED)
        for number, floor in enumerate(site.plans):
            archive.writestr(zipfile.ZipInfo(f"plan-{number}"), images[floor])
        with archive.open(_SURVEY, "w", force_zip64=True) as member, io.BufferedWriter(member, 1 << 16) as buffered:
            buffered.writelines(lines)


class SiteFile:
    def __init__(self, file: IO[bytes] | Path, name: str) -> None:
        self._name = name
        with self._reading():
            self._archive = open_archive(file, name, MAX_FILE_BYTES)
            with fields.at(name):
                header = fields.json_object(self._member(_HEADER))
                if header.get("version") not in range(1, VERSION + 1):
                    raise InputError(f"it has format version {fields.shown(header.get('version'))}; upgrade kfdad")
                self.site = Site.from_dict(header)
                self.revision = fields.optional_name(header.get("revision"), "the revision")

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
        if self._archive.getinfo(name).file_size > _MAX_MEMBER_BYTES:
            raise InputError(f"its {name} is over {_MAX_MEMBER_BYTES >> 20} MB")
        return self._archive.read(name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (*DAMAGE, KeyError, ValueError, OverflowError, OSError) as error:
            raise InputError(
                f"{self._name}: this is no site file, or it is damaged ({error}); export it again"
            ) from None
