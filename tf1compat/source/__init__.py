"""Reads Python source of either generation: its syntax, its scopes, and notebooks. Runs none of it."""
