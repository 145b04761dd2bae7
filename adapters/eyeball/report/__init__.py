"""The auditor's page: one HTML file with no script and no outside resource."""

from eyeball.report.page import render

__all__ = ["render"]
