"""Use cases. They reach the outside world through `eyeball_ports` only."""
