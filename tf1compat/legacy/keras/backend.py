"""Functions that `keras.backend` had and tf-keras's lacks."""

from __future__ import annotations

from tf_keras.src import backend

_FORMATS = {"tf": "channels_last", "th": "channels_first"}


def image_dim_ordering() -> str:
    return "th" if backend.image_data_format() == _FORMATS["th"] else "tf"


def set_image_dim_ordering(dim_ordering: str) -> None:
    backend.set_image_data_format(_FORMATS.get(dim_ordering, dim_ordering))


NAME, VERSION = "tensorflow", "2.2.4"
