"""Modules that are copied, as text, into the programs that `migrate --training` writes."""
