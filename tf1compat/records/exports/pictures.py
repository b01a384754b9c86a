"""A folder of pictures, each named with its index and label."""

from __future__ import annotations

import re

from tf1compat._messages import BadInput
from tf1compat.records import content
from tf1compat.records.exports.labelled import labelled_pictures
from tf1compat.records.exports.selection import Exported, Selection
from tf1compat.records.pictures import encoded
from tf1compat.records.staging import staged


def write(selection: Selection, out: str) -> Exported:
    count = 0
    with staged(out, out) as staging:
        for index, where, picture, label in labelled_pictures(selection):
            data = picture if isinstance(picture, bytes) else encoded(picture, "PNG")
            if not (kind := content.picture_format(data)):
                raise BadInput(f"{where} holds no picture, though the records before it do")
            # Only letters, digits and dashes of a label reach the name, so that it cannot steer the path.
            suffix = "" if label is None else "_label_" + re.sub(r"[^\w-]+", "_", label)[:48]
            with staging.create(
                f"{index:06d}{suffix}.{'jpg' if kind == 'JPEG' else kind.lower()}", durable=False
            ) as file:
                file.write(data)
            count += 1
    return Exported(count, "pictures")
