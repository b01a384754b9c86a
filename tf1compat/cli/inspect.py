"""Count, describe and verify TFRecord files, whoever wrote them. Exits 1 if any is damaged."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from typing import Any

from tf1compat._messages import BadInput, counted, say
from tf1compat.cli._records import aligned, printable, shape_text, tell

_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a record file, a folder of them or a pattern")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--record", type=int, action="append", metavar="N", help="print only record N, from 1, as JSON; repeatable"
    )
    choice.add_argument("--salvage", metavar="OUT", help="also copy the intact records to a new file")


def main(args: argparse.Namespace) -> int:
    from tf1compat._progress import progress
    from tf1compat.records import finding, report, summary

    notes: list[str] = []
    paths = finding.record_files(args.files, notes)
    if args.record:
        for note in notes:
            say(printable(note))
        for record in report.of_records(paths, args.record):
            print(json.dumps(record))
        return 0
    with progress("reading") as advance:
        found = report.of_summary(summary.summarise(paths, advance=advance))
    found["notes"] += notes
    if args.salvage is not None:
        from tf1compat.records.salvage import salvage

        if not found["records"]:
            raise BadInput("there is no intact record to salvage", *(damage["message"] for damage in found["damage"]))
        found["notes"].append(f"copied {counted(salvage(paths, args.salvage), 'intact record')} to {args.salvage}")
    if args.json:
        print(json.dumps(found, indent=2))
    else:
        _print_report(found)
    if found["damage"]:
        messages = [printable(damage["message"]) for damage in found["damage"]]
        lines = messages[:_LISTED]
        if len(messages) > _LISTED:
            lines.append(f"and {len(messages) - _LISTED:,} more")
        if found["records"] and not args.salvage:
            lines.append("--salvage OUT copies the intact records to a new file.")
        say(f"damage in {counted(len(messages), 'place')}", *lines)
    return 0 if found["intact"] else 1


def _print_report(found: dict[str, Any]) -> None:
    """Print as text the report that `--json` would print as it is."""
    from tf1compat.records.waste import in_units

    files = found["files"]
    compression = " and ".join(sorted({file["compression"] or "uncompressed" for file in files}))
    records = counted(found["records"], "record" if found["intact"] else "intact record")
    verdict = "every checksum is right" if found["intact"] else "DAMAGED"
    name = printable(files[0]["path"]) if len(files) == 1 else counted(len(files), "file")
    headline = f"{name}: {records}, {in_units(found['bytes'])}, {compression}; {verdict}"
    tell(headline, _sections(found), found["notes"])


def _sections(found: dict[str, Any]) -> Iterator[str]:
    """The lines under the headline: files, features, class balance, wasted space and a parse spec."""
    if 1 < len(found["files"]) <= _LISTED:
        yield from aligned([(file["path"], counted(file["records"], "record")) for file in found["files"]])
    rows = [_row(key, feature, "", found) for key, feature in found["features"].items()]
    rows += [_row(key, feature, " steps", found) for key, feature in found["feature_lists"].items()]
    if rows:
        yield from ["", *aligned([("feature", "type", "values", "share", "holds"), *rows])]
    for key, classes in found["labels"].items():
        yield from ["", f"balance of {key!r}:", *(f"  {line}" for line in _balance(classes))]
    if found["waste"]:
        yield from ["", "wasted space:", *(f"  {waste['message']}" for waste in found["waste"])]
    if rows:
        yield from ["", *found["feature_dict"].split("\n")]


def _row(key: str, feature: dict[str, Any], suffix: str, found: dict[str, Any]) -> tuple[str, ...]:
    """One feature's row of the table. `suffix` follows its type."""
    facts = []
    if holds := feature.get("holds"):
        if holds == "text" or not holds.islower():
            facts.append(holds)
        else:
            facts.append(
                f"raw {holds} {shape_text(feature['shape'])}" if "shape" in feature else f"probably raw {holds}"
            )
        facts.append(f"{_range_text(feature['value_bytes'])} bytes each")
    if "range" in feature:
        facts.append(("always " if len(set(feature["range"].values())) == 1 else "") + _range_text(feature["range"]))
    if feature["records"] < found["records"]:
        facts.append(f"missing from {counted(found['records'] - feature['records'], 'record')}")
    return key, feature["type"] + suffix, _range_text(feature["values"]), f"{feature['share']:.1%}", ", ".join(facts)


def _range_text(span: dict[str, int]) -> str:
    return f"{span['min']:,}" if span["min"] == span["max"] else f"{span['min']:,} to {span['max']:,}"


def _balance(classes: list[dict[str, Any]]) -> list[str]:
    """A table of the records in each class, or for many classes only the rarest and the commonest."""
    total = sum(entry["records"] for entry in classes)
    if len(classes) > _LISTED:
        low, high = (pick(classes, key=lambda entry: entry["records"]) for pick in (min, max))
        return [
            f"{len(classes):,} classes, from {counted(low['records'], 'record')} of {low['name'] or low['value']!r} "
            f"to {high['records']:,} of {high['name'] or high['value']!r}"
        ]
    return aligned(
        [
            (f"{c['value']} {c['name'] or ''}".strip(), f"{c['records']:,}", f"{c['records'] / total:.1%}")
            for c in classes
        ]
    )
