"""Exports shapes.keras for serving, and checks what was exported."""

import keras
import numpy as np
import tensorflow as tf
from port import make_dataset

model = keras.saving.load_model("shapes.keras")
model.export("exported", verbose=False)

images, labels = next(iter(make_dataset()))
exported = tf.saved_model.load("exported")
served = exported.serve(images)
np.testing.assert_allclose(served, model(images, training=False), atol=1e-5)
print(f"the exported model gets {np.sum(np.argmax(served, 1) == labels)} of {len(labels)} training pictures right")
