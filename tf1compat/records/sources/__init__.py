"""One module for each kind of input. Each has `load(paths, staging, notes, *, options...)`, which returns a Source."""
