"""The byte layout of a thumbnail: the record of an image that near-duplicate detection compares."""

from base64 import b64decode, b64encode

import numpy as np

from cortexfit.storage.digests import DIGEST_LENGTH

GAUDY_SIZE = 16
LUMA_SIZE = 32
COLOUR_SIZE = 8
# The Rec. 601 weights of red, green and blue, which JPEG also uses.
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
# The indices of the two frames: the whole image stretched to a square, and its central square.
WHOLE_FRAME = 0
SQUARE_FRAME = 1

# Plan manifests store these bytes, so changing them requires a format migration. A thumbnail of
# manifest format 1 is the first field alone.
THUMBNAIL_DTYPE = np.dtype(
    [
        ("gaudy", np.uint8, (GAUDY_SIZE, GAUDY_SIZE, 3)),
        ("is_complete", np.bool_),
        ("luma", np.uint8, (2, LUMA_SIZE, LUMA_SIZE)),
        ("colour", np.uint8, (2, 3, COLOUR_SIZE, COLOUR_SIZE)),
        # The standard deviation of the luma at the image's centre, before any downsampling.
        ("centre_contrast", np.uint8),
        # The pixel id of the image that this one was rendered from. Empty if unknown.
        ("source_id", f"S{DIGEST_LENGTH}"),
    ]
)


def get_records(thumbnails: np.ndarray) -> np.ndarray:
    """View (n_images, n_values) uint8 thumbnails as (n_images,) `THUMBNAIL_DTYPE` records."""
    return np.ascontiguousarray(thumbnails).view(THUMBNAIL_DTYPE)[:, 0]


def encode_thumbnail(thumbnail: np.ndarray) -> str:
    """Return the base64 text of a thumbnail, for a plan's manifest."""
    return b64encode(thumbnail.tobytes()).decode()


def decode_thumbnail(text: str) -> np.ndarray:
    """Invert `encode_thumbnail`. The fields that manifest format 1 lacks are filled with zeros."""
    return np.frombuffer(b64decode(text).ljust(THUMBNAIL_DTYPE.itemsize, b"\0"), np.uint8)
