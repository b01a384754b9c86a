"""Records back to pictures, a contact sheet, arrays or CSV."""

from __future__ import annotations

import importlib
import os

from tf1compat._messages import BadInput
from tf1compat.records.exports.selection import Exported, Selection
from tf1compat.records.staging import refuse_overwriting

FORMATS = {"pictures": "pictures", "sheet": "sheet", "arrays": "arrays", "csv": "table"}
_BY_ENDING = {".png": "sheet", ".jpg": "sheet", ".jpeg": "sheet", ".npz": "arrays", ".npy": "arrays", ".csv": "csv"}


def export(selection: Selection, out: str, form: str | None = None) -> Exported:
    """Write the selection to `out`. Without a `form` its ending decides, and any other name is a folder of pictures."""
    form = form or _BY_ENDING.get(os.path.splitext(out)[1].lower(), "pictures")
    if form not in FORMATS:
        raise BadInput(f"cannot export {form!r}", f"The formats are {', '.join(FORMATS)}.")
    refuse_overwriting(out, selection.paths)
    exported: Exported = importlib.import_module(f"{__name__}.{FORMATS[form]}").write(selection, out)
    return exported
