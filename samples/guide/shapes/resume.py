"""Trains on from shapes.keras, with summaries, and saves it again."""

import keras
import tensorflow as tf
from port import make_dataset

model = keras.saving.load_model("shapes.keras")
first_step = int(model.optimizer.iterations)

with tf.summary.create_file_writer("new_run").as_default():
    for step, (images, labels) in enumerate(make_dataset().take(50), first_step):
        model.reset_metrics()  # or the loss is a mean over all the steps so far
        tf.summary.scalar("loss", model.train_on_batch(images, labels), step)

model.save("shapes.keras")
print(f"trained from step {first_step} to {int(model.optimizer.iterations)}")
