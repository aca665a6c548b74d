"""One rank's batches, loaded a step ahead, so that a bad file is met between steps, where a run can save."""

from itertools import islice

from rrdata.loading import Batch, make_loader, start_fork_server
from rrdata.utils import FileError, usable_cores
from rrtrain.runtime import Ranks, hardware, signals
from rrtrain.training.job import Job

_MAX_WORKERS = 12


class Feed:
    """The batches of `job`'s remaining steps, which follow the `seen` samples of all ranks together."""

    def __init__(self, job: Job, ranks: Ranks, seen: int, stop: signals.StopRequest) -> None:
        self.batches: list[Batch] = []  # of the next step
        self.fault: FileError | None = None
        self._parts, self._stop = job.batching.accumulation, stop
        if workers := _workers(job, ranks):
            with signals.held_back():  # if a signal to the whole group ended it, its workers would seem dead
                start_fork_server()
        self._loader = make_loader(
            job.train,
            job.recipe,
            job.batching.device_batch,
            workers,
            job.config.seed,
            rank=ranks.rank,
            world_size=ranks.size,
            on_worker_start=signals.ignore,
        )
        loaded = self._loader.steps((job.steps - job.start) * self._parts, seen)
        self._coming = hardware.prefetched(loaded, ranks.device)

    def advance(self) -> None:
        """Load the next step's batches. After a failure the old ones stay, until the other ranks stop too."""
        try:
            with self._stop.waiting():
                self.batches = list(islice(self._coming, self._parts)) or self.batches
        except FileError as fault:
            self.fault = fault
        except signals.StalledError:
            self._coming = iter(())  # the run has been asked to stop, and now can

    def close(self) -> None:
        self._loader.close()


def _workers(job: Job, ranks: Ranks) -> int:
    if job.config.run.workers is not None:
        return job.config.run.workers
    free_cores = max(usable_cores() // ranks.local_size - 1, 0)
    # On a CPU the network needs the cores, and one worker keeps up with it.
    return min(max(free_cores, 1), _MAX_WORKERS) if ranks.device.type == "cuda" else min(free_cores, 1)
