"""Reads and writes checkpoints in TensorFlow 1's format, under the old names.

old_names.json says which attribute of the Trainer holds each variable.
"""

import json
import math
import re
import time
from pathlib import Path

import tensorflow as tf

NAMES = json.loads(Path(__file__).with_name("old_names.json").read_text())


class Power:
    """The old Adam kept beta ** (steps + 1), where Keras's keeps the steps."""

    dtype, shape = "float32", ()

    def __init__(self, optimizer, base):
        self.optimizer, self.base = optimizer, base

    def numpy(self):
        steps = int(self.optimizer.iterations.numpy())
        return tf.constant(getattr(self.optimizer, self.base) ** (steps + 1)).numpy()

    def assign(self, power):
        # The power of beta_1 reaches 0 long before, so it tells nothing more.
        if self.base == "beta_2":
            steps = math.log(max(power, 1e-38)) / math.log(self.optimizer.beta_2)
            self.optimizer.iterations.assign(round(steps) - 1)


def find(trainer, path):
    """Follow a path such as `network.blocks[2].kernel`."""
    for part in re.findall(r"\w+", path):
        trainer = trainer[int(part)] if part.isdigit() else getattr(trainer, part)
    return trainer


class Checkpoints:
    """Every variable, slot and average of a Trainer, by its old name."""

    def __init__(self, trainer):
        named = {name: find(trainer, path) for name, path in NAMES["variables"].items()}
        for group in NAMES["slots"]:
            slots = find(trainer, group["holder"]).variables
            slots = [slot for slot in slots if slot.name.endswith(group["slot"])]
            slot_of = dict(zip(map(id, find(trainer, group["among"])), slots, strict=True))
            for variable, name in group["names"].items():
                named[name] = slot_of[id(named[variable])]
        for name, (optimizer, base) in NAMES["powers"].items():
            named[name] = Power(find(trainer, optimizer), base)
        # Training never used these, but the old code expects them in a checkpoint.
        for name, (shape, dtype) in NAMES["unused"].items():
            named[name] = tf.Variable(tf.zeros(shape, dtype))
        self.variables = {k: v for k, v in named.items() if k not in NAMES["local"]}
        self.saved_at = time.monotonic()
        self.recent = []

    def restore(self, path, partial=False):
        """Load a checkpoint, or a folder's latest. It must be whole, unless `partial`."""
        reader = tf.train.load_checkpoint(str(path))
        shapes = reader.get_variable_to_shape_map()
        for name, variable in self.variables.items():
            if name not in shapes and not partial and name not in NAMES["unused"]:
                raise ValueError(f"{path} has no {name}")
            if name in shapes and shapes[name] != list(variable.shape):
                raise ValueError(f"{name} is {shapes[name]} in {path}, not {variable.shape}")
        for name in self.variables.keys() & shapes.keys():
            self.variables[name].assign(reader.get_tensor(name))

    def save(self, prefix, step=None, keep=None):
        """Write a checkpoint. Of those that this run writes, the last `keep` stay."""
        prefix = Path(prefix if step is None else f"{prefix}-{int(step)}")
        prefix.parent.mkdir(parents=True, exist_ok=True)
        tf.raw_ops.SaveV2(
            prefix=str(prefix),
            tensor_names=list(self.variables),
            shape_and_slices=[""] * len(self.variables),
            tensors=[variable.numpy() for variable in self.variables.values()],
        )
        # This is the file that tf.train.latest_checkpoint reads.
        latest = json.dumps(prefix.name, ensure_ascii=False)
        (prefix.parent / "checkpoint").write_text(f"model_checkpoint_path: {latest}\n", "utf-8")
        self.saved_at = time.monotonic()
        if keep:
            self.recent = [*(old for old in self.recent if old != prefix), prefix]
            for old in self.recent[:-keep]:
                for suffix in (".index", ".data-00000-of-00001"):
                    Path(f"{old}{suffix}").unlink(missing_ok=True)
            del self.recent[:-keep]
        return str(prefix)
