"""For your own tests."""

from eyeball.testing.sandbox import Sandbox

__all__ = ["Sandbox"]
