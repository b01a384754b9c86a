"""`tf.contrib.graph_editor` and `copy_graph`: finding, rewiring and copying the ops of a graph."""
