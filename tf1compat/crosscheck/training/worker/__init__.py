"""The far end of `TrainingPort`. Nothing here switches on the old API, so the port sees plain TensorFlow."""
