"""Turns the script's flags into parameters of the written module. Start at `following`."""
