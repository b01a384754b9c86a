"""The two ways to run a pipeline: on queue runners, and on tf.data. Start at `datasets`."""
