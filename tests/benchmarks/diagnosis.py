"""What being watched costs a healthy script. Run by hand: python tests/benchmarks/diagnosis.py"""

import statistics
import time

import tensorflow.compat.v1 as tf

from tf1compat.diagnose.activity import activity
from tf1compat.graph.internals import BaseSession

STEPS, ROUNDS = 2000, 15


def main():
    plain = BaseSession._do_run
    activity.attach()
    variants = {"plain": plain, "watched": BaseSession._do_run}
    timings = {name: [] for name in variants}
    with tf.Graph().as_default(), tf.Session() as session:
        step = tf.constant(1) + 1
        # In turns, so that a change in the machine's load falls on both.
        for _ in range(ROUNDS):
            for name, variant in variants.items():
                BaseSession._do_run = variant
                start = time.process_time()
                for _ in range(STEPS):
                    session.run(step)
                timings[name].append((time.process_time() - start) / STEPS * 1e6)
    print("| The smallest possible `sess.run` | CPU microseconds |\n|---|---|")
    for name, seconds in timings.items():
        print(f"| {name} | {statistics.median(seconds):.1f} |")


if __name__ == "__main__":
    main()
