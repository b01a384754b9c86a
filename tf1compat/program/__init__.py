"""Starts a script or notebook, stops it early where a command only looks at it, and guards its files."""
