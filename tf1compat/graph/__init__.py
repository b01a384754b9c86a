"""Questions about a `tf.Graph`, each answered in one place. Nothing here changes a graph or runs one."""
