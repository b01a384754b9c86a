"""Write records, train an old queue-fed script on them, cross-check it and migrate it, in a temporary folder."""

from __future__ import annotations

import argparse

_NEXT = """
All four worked, and the temporary folder is gone. The script was
   {script}

Now try your own:
   tf1compat check YOUR_PROJECT                         what stands in the way, without running it
   tf1compat run YOUR_SCRIPT.py                         run it unchanged
   tf1compat compare YOUR_SCRIPT.py                     cross-check its queues against tf.data
   tf1compat migrate -o pipeline.py YOUR_SCRIPT.py      write its input as tf.data code
   tf1compat migrate --training -o new YOUR_SCRIPT.py   write all of it as Keras 3 and tf.data"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The demo has none."""


def main(args: argparse.Namespace) -> int:
    from tf1compat.demo import tour

    print("Four commands, on made-up data in a temporary folder. Starting TensorFlow takes a little while.")
    tour.give_tour(lambda text: print(text, flush=True))
    print(_NEXT.format(script=tour.SCRIPT))
    return 0
