"""Seeded trials of every command that changes something, under faults. The method is in docs/benchmarks.md."""

from benchmarks.faults.report import main

__all__ = ["main"]
