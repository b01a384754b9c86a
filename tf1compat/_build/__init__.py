"""The build backend, in a folder of its own so that nothing else of ours is on the path of a build."""
