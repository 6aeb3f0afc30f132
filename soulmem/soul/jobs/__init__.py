"""Runs a job on all of a blueprint's souls, and tracks unfinished runs."""

from soulmem.soul.jobs.runner import JobReport

__all__ = ["JobReport"]
