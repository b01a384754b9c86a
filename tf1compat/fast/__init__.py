"""`run --fast`: serves the pipelines of a live session from tf.data. Start at `swap`."""
