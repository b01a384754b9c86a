"""One module for each kind of input. Each has `load(paths, stage, notes, *, options...)`, which returns a Source."""
