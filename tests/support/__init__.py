"""Servers and small aids that several test modules share."""
