"""Workers: processes on any number of machines that run a blueprint's turns, on DBOS."""

from soulmem.cluster.worker.start import open_worker

__all__ = ["open_worker"]
