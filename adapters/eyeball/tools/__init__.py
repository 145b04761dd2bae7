"""Turns Python functions into tools."""
