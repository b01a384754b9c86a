"""What NumPy, Pillow, SciPy, protobuf and the standard library used to do."""
