"""Makes a repeated training step faster: rewrites a copy of it, tries the copy, and runs that in its place."""
