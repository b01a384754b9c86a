"""Writes a whole training script as a Keras 3 and tf.data program, and proves it against the script.

`observing` watches the script run. `carrying` brings its loop across, and `runs` turns each `sess.run` in it into a
method for `codegen.training` to write. `program` puts the files together, and `proof` runs them.
"""
