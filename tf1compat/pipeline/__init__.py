"""The description of an input pipeline, and how it is read from a graph. `stages` has the grammar."""
