"""Shows what each shortcut in loading old.py's checkpoint does to the very next step."""

import numpy as np
import tf1compat
from port import make_dataset, make_model

images, labels = next(iter(make_dataset()))


def next_step(model):
    """How far one step moves the weights."""
    before = model.get_weights()
    model.train_on_batch(images, labels)
    return np.sqrt(sum(np.sum((new - old) ** 2) for new, old in zip(model.get_weights(), before)))


def loaded(**options):
    model = make_model()
    model.layers[-2].rate = 0  # no dropout, so that only the loading differs
    tf1compat.load_checkpoint("old_run", model, **options)
    return model


def with_slots_swapped():
    model = loaded()
    slots = [variable for variable in model.optimizer.variables if variable.ndim]  # two for each weight
    for first, second in zip(slots[::2], slots[1::2]):
        values = first.numpy(), second.numpy()
        first.assign(values[1])
        second.assign(values[0])
    return model


right = next_step(loaded())
shortcuts = {
    "weights alone": loaded(slots=False),
    "no step count": loaded(step=0),
    "slots swapped": with_slots_swapped(),
}
for name, model in shortcuts.items():
    print(f"{name}: {next_step(model) / right:.1f} times the right step")
