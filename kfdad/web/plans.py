"""Turn a plan into a picture. A PDF or an SVG never reaches the daemon or the page, so no script in it can run."""

import re
import shutil
import subprocess

from kfdad import fields
from kfdad.errors import DoubtError, InputError
from kfdad.storage.images import check_image

_LONGEST_SIDE_PX = "4000"
_PATIENCE_S = 60
_PACKAGES = {"pdfinfo": "poppler-utils", "pdftoppm": "poppler-utils", "rsvg-convert": "librsvg2-bin"}
_SNIFFED_BYTES = 4096


def _filtered(document: bytes, kind: str, program: str, *arguments: str) -> bytes:
    """From standard input, a document has no folder in which to refer to other files."""
    if not shutil.which(program):
        raise InputError(f"reading {kind} needs the package {_PACKAGES[program]}; install it, or save the plan as PNG")
    try:
        command = [program, *arguments]
        return subprocess.run(command, input=document, capture_output=True, timeout=_PATIENCE_S, check=True).stdout
    except subprocess.SubprocessError:
        raise InputError(f"this {kind} is damaged, locked or too intricate; save the plan as PNG") from None


def _from_pdf(document: bytes, page: object) -> bytes:
    counts = re.findall(rb"^Pages: +(\d+)$", _filtered(document, "PDF", "pdfinfo", "-"), re.MULTILINE)
    pages = int(counts[-1]) if counts else 1
    if page is None and pages > 1:
        raise DoubtError(f"this PDF has {pages} pages. Which shows this floor?")
    number = str(int(fields.number(page or 1, "the page", 1, pages)))
    return _filtered(
        document, "PDF", "pdftoppm", "-png", "-cropbox", "-f", number, "-l", number, "-scale-to", _LONGEST_SIDE_PX
    )


def as_picture(upload: bytes, page: object = None) -> bytes:
    head, picture = upload[:_SNIFFED_BYTES].removeprefix(b"\xef\xbb\xbf").lstrip(), upload
    if not upload:
        raise InputError("the file is empty; save the plan again")
    if head.startswith(b"%PDF"):
        picture = _from_pdf(upload, page)
    elif head.startswith(b"<"):
        size = "--width", _LONGEST_SIDE_PX, "--height", _LONGEST_SIDE_PX, "--keep-aspect-ratio"
        picture = _filtered(upload, "SVG", "rsvg-convert", "--background-color", "white", *size)
    check_image(picture)
    return picture
