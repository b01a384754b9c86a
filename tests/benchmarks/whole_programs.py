"""Training examples per second of the programs that `migrate --training` writes, beside ports made by hand.

Run it with plain Python, on a quiet machine: python tests/benchmarks/whole_programs.py OLD PORTS [MODEL...]

OLD is a TensorFlow 1 script and PORTS its port by hand. Each takes the names of models, and PORTS prints their rates
as JSON, the better of plain and XLA. A written program gets the same choice, through its own `train.py` and `--jit`.
The exit status is 1 if any program is slower than 0.95 of its port.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile

LEAST = 0.95
#: Times the loop of a train.py from within, and prints examples per second. It first takes 130 steps, in which XLA
#: meets and compiles every shape that batches of padded sequences have.
TIMED = """
import os, sys, time
sys.path.insert(0, sys.argv.pop(1))
import inputs, train

size = next(iter(inputs.make_dataset()))[0].shape[0]
fed_by, times = train.fed_by, []

def timed(*arguments):
    step = fed_by(*arguments)

    def call():
        times.append(time.perf_counter())
        if len(times) > 130 and times[-1] - times[129] > 3:
            print(size * (len(times) - 130) / (times[-1] - times[129]), flush=True)
            os._exit(0)
        return step()

    return call

train.fed_by = timed
train.main()
"""


def last_line(*words):
    done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return done.stdout.splitlines()[-1]


def one_round(model):
    plain, compiled = (float(last_line("-c", TIMED, model, "--steps", "1000000", *jit)) for jit in ([], ["--jit"]))
    return plain, compiled, json.loads(last_line(os.path.abspath(args.ports), model))[model]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("ports")
    parser.add_argument("models", nargs="*", default=["mlp", "convnet", "lstm", "gan"])
    parser.add_argument("--rounds", type=int, default=3)
    args, ratios = parser.parse_args(), []
    print("| Model | Written, per second | With `--jit` | By hand | Ratio |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for model in args.models:
            old = os.path.abspath(args.old)
            last_line("-m", "tf1compat", "migrate", "--training", "--no-verify", "-o", model, old, model)
            rounds = [one_round(model) for _ in range(args.rounds)]
            ratios.append(statistics.median(max(plain, compiled) / port for plain, compiled, port in rounds))
            rates = (f"{statistics.median(column):,.0f}" for column in zip(*rounds, strict=True))
            print(f"| {model} | {' | '.join(rates)} | {ratios[-1]:.2f} |", flush=True)
    sys.exit(min(ratios) < LEAST)
