"""A run's folder: who may write to it, and its checkpoints and scores."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rrdata.utils import InputError, remove_partials, write_atomically
from rrtrain.checkpoints import BEST, LAST, Checkpoint, from_content, read_tensors
from rrtrain.config import Config, as_toml

_LOCK, _CONFIG, _SCORES = ".rrtrain-lock", "config.toml", "scores.json"
_SCORES_VERSION = 1
_LOCK_WAIT_SECONDS = 7  # a killed run's loader workers can hold its lock for five


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the run for this process. A folder with anything but a run in it is refused."""
        if self.path.exists():
            names = {child.name for child in self.path.iterdir()}
            if names - {_LOCK} and not self._holds_a_run():
                raise InputError(f"{self.path} is not empty and holds no run to resume; choose another --out")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK)
        try:
            lock.acquire(timeout=_LOCK_WAIT_SECONDS)
        except Timeout as error:
            raise InputError(
                f"another process is training in {self.path}; stop it or choose another --out"
            ) from error
        try:
            remove_partials(self.path)
            yield
        finally:
            lock.release()

    def last(self) -> Checkpoint | None:
        path = self.path / LAST
        return from_content(read_tensors(path), path) if path.is_file() else None

    def best(self) -> Checkpoint:
        return from_content(read_tensors(self.path / BEST), self.path / BEST)

    def config(self) -> Config | None:
        """The last checkpoint's settings. config.toml is only a record, which the user may have edited."""
        last = self.last()
        return last.config if last else None

    def write_config(self, config: Config) -> None:
        write_atomically(self.path / _CONFIG, _STAMP + as_toml(config))

    def save(self, checkpoint: Checkpoint, periodic: bool) -> None:
        content = checkpoint.to_bytes()
        write_atomically(self.path / LAST, content, durable=True)
        keep = checkpoint.config.run.keep
        if periodic and keep:
            newest = self.path / f"step-{checkpoint.step:08d}.pt"
            write_atomically(newest, content, durable=True)
            # Later ones exist only if the user went back, and must not crowd out the new ones.
            for old in sorted(path for path in self.path.glob(f"step-{'[0-9]' * 8}.pt") if path <= newest)[
                :-keep
            ]:
                old.unlink()

    def records(self) -> list[dict[str, Any]]:
        """The whole lines of metrics.jsonl; a killed run may leave half of one."""
        lines = self.metrics.read_text("utf-8").split("\n")[:-1] if self.metrics.exists() else []
        return list(map(json.loads, lines))

    def scores(self) -> dict[str, Any] | None:
        """The best validation's report and its "step", with "validated": the last step that was scored."""
        path = self.path / _SCORES
        return json.loads(path.read_bytes()) if path.is_file() else None

    def record_validation(self, checkpoint: Checkpoint, report: dict[str, Any], replace: bool) -> bool:
        """Whether `checkpoint` is kept as the best. With `replace`, the earlier score does not count."""
        best = self.scores()
        if best is None or replace or report["AP"] >= best["AP"]:
            write_atomically(self.path / BEST, checkpoint.to_bytes(), durable=True)
            best = {"version": _SCORES_VERSION, "step": checkpoint.step, **report}
        content = json.dumps(best | {"validated": checkpoint.step}, indent=1)
        write_atomically(self.path / _SCORES, content, durable=True)
        return best["step"] == checkpoint.step

    def _holds_a_run(self) -> bool:
        """Whether there is a checkpoint to resume, or only what a run writes before its first one."""
        if (self.path / LAST).is_file():
            return True
        config = self.path / _CONFIG
        started = config.is_file() and config.read_bytes().startswith(_STAMP.encode())
        return started and not any(self.path.glob("*.pt")) and not (self.path / _SCORES).exists()


_STAMP = (
    "# The settings of this rrtrain run, written at each start. To change them, pass a copy as --config.\n"
)
