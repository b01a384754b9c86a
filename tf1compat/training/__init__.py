"""The description of a script's training step, and lifting it from the graph and the runs that were seen.

`description` is the place to start. `program.training_capture.with_training` runs a script and hands one over.
"""
