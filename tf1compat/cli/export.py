"""Turn TFRecords back into pictures, a contact sheet, arrays or CSV."""

from __future__ import annotations

import argparse

from tf1compat._messages import counted
from tf1compat.cli._records import dimensions, names, pair, tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("files", nargs="+", metavar="FILE", help="a record file, a folder of them or a pattern")
    option(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="a folder for pictures, .png or .jpg for a contact sheet, .npz or .npy for arrays, or .csv",
    )
    option("--format", choices=("pictures", "sheet", "arrays", "csv"), help="by default, told from the name of OUT")
    option("--only", type=names, default=(), metavar="A,B,...", help="export only these features")
    option("--limit", type=int, metavar="N", help="export only the first N records (for a sheet, 100 unless given)")
    option("--label", metavar="FEATURE", help="the feature that labels each picture")
    option("--shape", type=dimensions, metavar="HxWxC", help="of raw pixels, where the records don't say")
    option("--dtype", type=pair, action="append", metavar="FEATURE=DTYPE", help="of raw bytes that have no schema file")


def main(args: argparse.Namespace) -> int:
    from tf1compat.records import exports, finding

    notes: list[str] = []
    paths = finding.record_files(args.files, notes)
    selection = exports.Selection(paths, args.only, args.limit, dict(args.dtype or ()), args.shape, args.label)
    exported = exports.export(selection, args.output, args.format)
    tell(
        f"wrote {counted(exported.records, 'record')} to {args.output} as {exported.what}",
        notes=notes + selection.notes,
    )
    return 0
