"""Writes a script's model and training steps as Keras 3 source.

`tracing` watches the script build its graph. `structure` decides which of its functions become layers, `bodies` writes
each call of one, and `classes` merges those calls into one definition. `trainer` writes what is left: the steps.
"""
