"""Holds wrong and right ports against old pipelines, and counts the verdicts. Prints Markdown.

python -m tests.benchmarks.compare_mutations [--verbose] [--each N] [--kind WORDS]... [SUBJECT...]
"""

import argparse
import collections
import math
import os
import random
import sys
import tempfile
import time

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf

import tf1compat
from tests.crosscheck import mutations, subjects


def spread(trials, each):
    """At most `each` trials of one kind, on pipelines that are drawn with a fixed seed."""
    counts = collections.Counter()
    for trial in random.Random(0).sample(trials, len(trials)):
        counts[trial[2]] += 1
        if counts[trial[2]] <= each:
            yield trial


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", help="only these pipelines")
    parser.add_argument("--kind", action="append", help="only ports whose kind holds these words")
    parser.add_argument("--each", type=int, default=math.inf, help="try each kind on at most this many pipelines")
    parser.add_argument("--verbose", action="store_true", help="print every verdict, and not only the surprises")
    args = parser.parse_args()
    tf.get_logger().setLevel("ERROR")
    statuses, kinds = collections.defaultdict(collections.Counter), collections.defaultdict(set)
    with tempfile.TemporaryDirectory() as folder:
        chosen = {n: s for n, s in subjects.subjects(folder).items() if not args.subjects or n in args.subjects}
        trials = [
            (name, *port)
            for name, subject in chosen.items()
            for port in mutations.ports(subject)
            if not args.kind or any(words in port[1] for words in args.kind)
        ]
        olds = {name: subject.old() for name, subject in chosen.items()}
        for name, is_right, kind, port in spread(trials, args.each):
            began = time.process_time()
            verdict = tf1compat.compare(olds[name], port)
            for row in name, "all":
                statuses[row][is_right, verdict.status] += 1
            kinds[is_right].add(kind)
            is_surprise = verdict.status != (0 if is_right else 1)
            if is_surprise or args.verbose:
                said = repr(verdict) if is_surprise else verdict.headline
                seconds = time.process_time() - began
                print(f"{'!' * is_surprise}{name}; {kind}; {seconds:.1f} s; {said}", file=sys.stderr, flush=True)
    total = statuses.pop("all")
    print(f"{len(kinds[False])} kinds of wrong port, {len(kinds[True])} of right one.\n")
    print("| Pipeline | Wrong: exit 1 | exit 3 | exit 0 | Right: exit 0 | exit 3 | exit 1 |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, counts in [*statuses.items(), ("All", total)]:
        cells = [counts[False, status] for status in (1, 3, 0)] + [counts[True, status] for status in (0, 3, 1)]
        print(f"| {name} | {' | '.join(map(str, cells))} |")
    wrong = sum(total[False, status] for status in (0, 1, 3))
    return total[False, 0] or total[True, 1] or total[False, 1] < 0.95 * wrong


if __name__ == "__main__":
    sys.exit(bool(main()))
