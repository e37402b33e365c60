"""Check a floor plan before a browser has to unpack it. Clients do this, so the daemon decodes no image."""

import io
import warnings

from PIL import Image

from kfdad.errors import InputError
from kfdad.site import MAX_IMAGE_PIXELS, image_type


def check_image(image: bytes) -> None:
    image_type(image)
    too_large = InputError(f"the plan has over {MAX_IMAGE_PIXELS // 10**6} million pixels; save it smaller")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(image)) as opened:
            if opened.width * opened.height > MAX_IMAGE_PIXELS:
                raise too_large
            opened.load()  # only this finds a JPEG that is cut short
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError, IndexError):
        raise InputError("the plan's image is damaged or cut short; save it again") from None
