"""The two interpreters of a description, queue runners and tf.data, and the swap from one to the other."""
