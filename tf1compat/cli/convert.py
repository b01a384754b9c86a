"""Write TFRecords, with a schema file beside them. `tf1compat convert KIND --help` lists the options of each kind."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from tf1compat._messages import BadInput, counted
from tf1compat.cli._records import aligned, dimensions, names, pair, printable, shape_text, tell

_LISTED = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(title="kinds", dest="kind", metavar="KIND", required=True)

    def kind(name: str, summary: str, out: str = "the record file to write") -> Callable[..., argparse.Action]:
        """Add a kind with the options that all share, and return the function that adds its own."""
        command = kinds.add_parser(
            name,
            help=summary,
            description=f"Convert {summary}.",
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
        )
        command.add_argument("source", nargs="+", metavar="SOURCE")
        command.add_argument("-o", "--output", dest="out", required=True, metavar="OUT", help=out)
        common = command.add_argument_group("options of every kind").add_argument
        common("--compression", type=str.upper, choices=("GZIP", "ZLIB", "NONE"))
        common("--shards", type=int, metavar="N", help="divide the records among N files")
        common("--shuffle", type=int, nargs="?", const=0, metavar="SEED", help="shuffle; the seed is 0 unless given")
        common("--rename", type=pair, action="append", metavar="OLD=NEW", help="rename a feature; repeatable")
        return command.add_argument

    encoding_help = "of the text, if not UTF-8 or UTF-16"
    option = kind("images", "a folder for each class, or a list file of paths and labels")
    option("--raw", action="store_true", help="store uint8 pixels, and not the files' own bytes")
    option("--resize", type=dimensions, metavar="HxW", help="stretch each picture to this height and width")
    option("--channels", type=int, choices=(1, 3, 4), help="grey, RGB (the default) or RGBA")
    option("--classes", type=names, metavar="A,B,...", help="number the classes in this order, and not sorted")
    option("--skip-unreadable", action="store_true", help="name unreadable pictures and go on")
    option("--encoding", help=encoding_help)

    option = kind("cifar", "CIFAR-10 or CIFAR-100 binaries, or their folder")
    option("--split", choices=("train", "test"), help="which files of a folder (default: train)")
    option("--variant", type=int, choices=(10, 100), help="by default, told from the files' size")

    option = kind(
        "mnist", "a folder of idx files", "the folder for train.tfrecords, validation.tfrecords and test.tfrecords"
    )
    option("--validation-size", type=int, metavar="N", help="training images to set aside (default: 5000)")

    option = kind("numpy", ".npy and .npz files, or folders of them with JPEG or PNG files beside")
    option("--per", choices=("row", "array", "file"), help="what makes a record (default: row; in a folder, file)")
    option("--only", type=names, metavar="A,B,...", help="take only these .npz members and .npy files")
    option("--narrow", action="store_true", help="store each array in the smallest type that holds it exactly")

    option = kind("csv", "tables divided by commas, semicolons, tabs or bars")
    option(
        "--type", dest="types", type=pair, action="append", metavar="COLUMN=TYPE", help="int, float, float64 or text"
    )
    option("--missing", action="append", metavar="WORD", help="a cell that means no value; repeatable")
    option("--delimiter", metavar="CHARACTER", help="by default, told from the content")
    option("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','; by default, told from the content")
    option("--header-line", type=int, metavar="N", help="the line of the header, or 0 if there is none")
    option("--encoding", help=encoding_help)


def main(args: argparse.Namespace) -> int:
    from tf1compat.records import convert
    from tf1compat.records.waste import in_units

    options = {name: value for name, value in vars(args).items() if name != "command_main"}
    options.update({name: dict(options[name]) for name in ("rename", "types") if name in options})
    if len(options.get("resize", ())) == 3:
        raise BadInput("--resize takes a height and a width", "Set the channels with --channels.")
    written = convert(**options)

    files = [(path, counted(count, "record")) for path, count in written.files.items()]
    features = [
        (
            f.key,
            f.numpy_dtype or f.dtype,
            shape_text(f.shape),
            f"as {f.storage}{', can be missing' if f.optional else ''}",
        )
        for f in written.features
    ]
    lines = [*(_shortened(aligned(files)) if len(files) > 1 else []), *_shortened(aligned(features))]
    if written.classes:
        lines.append(
            "classes: " + ", ".join(_shortened([f"{n} {printable(c)}" for n, c in enumerate(written.classes)]))
        )
    if args.kind == "images" and "shuffle" not in options and len(written.classes) > 1:
        written.notes.append("the records keep the order of the input; for training, --shuffle mixes the classes")
    where = files[0][0] if len(files) == 1 else counted(len(files), "file")
    tell(f"wrote {counted(written.records, 'record')} to {where} ({in_units(written.size)})", lines, written.notes)
    return 0


def _shortened(items: list[str]) -> list[str]:
    """The items, cut short with a count of the rest if there are many."""
    return items if len(items) <= _LISTED else [*items[: _LISTED - 1], f"and {len(items) - _LISTED + 1:,} more"]
