"""The rules of an execution. Pure: no I/O, clock or randomness. Start with `lifecycle`."""
