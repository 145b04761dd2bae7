"""The execution lifecycle (`domain`) and the use cases that drive it (`services`)."""
