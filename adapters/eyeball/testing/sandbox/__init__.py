"""Loopback stand-ins for the providers, for tests and demonstrations that need no account."""

from eyeball.testing.sandbox.records import Call, DriveFile, File, Mail, Request
from eyeball.testing.sandbox.sandbox import Sandbox

__all__ = ["Call", "DriveFile", "File", "Mail", "Request", "Sandbox"]
