"""Telling the user what to change when the machine lacks something."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from rrdata.utils import InputError
from rrtrain.runtime import is_out_of_memory
from rrtrain.training.job import Job

_RESUME = "The last checkpoint, if there is one, is whole, and the run resumes from it"


@contextmanager
def advice_on_failure(job: Job) -> Iterator[None]:
    try:
        yield
    except (ConnectionResetError, ConnectionRefusedError, EOFError) as error:
        # A batch's memory is fetched from its worker, so this is how a death just then shows.
        raise _worker_died(repr(error)) from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = "Free some space, or keep fewer checkpoints with --set run.keep=0"
        raise InputError(
            f"the disk is full: {error.strerror} in {job.folder.path}. {advice}. {_RESUME}"
        ) from error
    except (MemoryError, RuntimeError) as error:
        text = str(error)
        if is_out_of_memory(error):
            smaller = job.batching.device_batch // 2
            advice = (
                f"--set train.device_batch={smaller}"
                if smaller
                else "a smaller recipe.crop or preset, in a new run"
            )
            raise InputError(f"out of memory. Use {advice}. {_RESUME}") from error
        if cause := getattr(error, "inner_exception", None):  # the compiler's errors have no public class
            raise InputError(f"torch.compile failed: {cause!r:.300}. Use --set run.compile=false") from error
        if "DataLoader worker" in text and "(pid" in text:
            raise _worker_died(text.splitlines()[0].strip(" .")) from error
        raise


def _worker_died(detail: str) -> InputError:
    advice = "If memory ran out, lower run.workers"
    return InputError(f"a loader worker died: {detail}. {advice}. {_RESUME}")
