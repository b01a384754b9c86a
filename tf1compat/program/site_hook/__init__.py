"""The folder that is put on PYTHONPATH for its `sitecustomize.py`."""
