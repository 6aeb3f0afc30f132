"""The process that runs souls' turns, timers and jobs."""

from soulmem.cluster.worker.start import open_worker

__all__ = ["open_worker"]
