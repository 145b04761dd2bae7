"""Proving, replaying, exporting and erasing what the log holds."""
