"""Turns old.py's latest checkpoint into a Keras file, once. Nothing after this needs tf1compat."""

import tf1compat
from port import make_model

model = make_model()
for new, old in tf1compat.load_checkpoint("old_run", model).items():
    print(old, "->", new)
print("step", int(model.optimizer.iterations))
model.save("shapes.keras")
