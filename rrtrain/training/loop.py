"""The training loop that every rank follows."""

import time
from collections.abc import Iterator

import numpy as np
import torch

from rrdata.utils import InputError
from rrtrain.checkpoints import Checkpoint, initialise
from rrtrain.model import RRNet
from rrtrain.runtime import Ranks, hardware, signals
from rrtrain.training.failures import advice_on_failure
from rrtrain.training.feed import Feed
from rrtrain.training.job import Job
from rrtrain.training.journal import Journal
from rrtrain.training.learner import MEASURES, Learner
from rrtrain.training.validating import Validator

_GPU_AGREE_EVERY = 10  # agreeing makes the host wait for the GPU; on a CPU it is free


def train(job: Job, ranks: Ranks) -> int:
    """Train until the last step or a stop signal, and return the step that was saved."""
    with advice_on_failure(job):
        if len(set(ranks.gather((job.start, repr(job.config), job.facts["training data"])))) > 1:
            raise InputError(
                "the ranks disagree on the settings, the data or the step; all nodes must share --out"
            )
        run = _Run(job, ranks)
        try:
            with run.stop.listening():
                run.loop()
        finally:
            run.close()
    return run.step


class _Run:
    def __init__(self, job: Job, ranks: Ranks) -> None:
        self.job, self.ranks, self.stop = job, ranks, signals.StopRequest()
        self.step, self.seen = job.start, 0
        notes = list(job.notes)
        self.learner = self._make_learner(notes)
        self.feed = Feed(job, ranks, self.seen, self.stop)
        self.validator = Validator(job, job.validation, ranks, self.stop) if job.validation else None
        self.sums, self.summed_from = torch.zeros(len(MEASURES), device=ranks.device), self.step
        self.summed_since = time.monotonic()
        self.journal = None
        if ranks.leads:
            job.folder.write_config(job.config)
            self.journal = Journal(job.folder, job.start, job.steps)
            for note in dict.fromkeys(
                [*job.train.notes, *(job.validation.data.notes if job.validation else ())]
            ):
                self.journal.note(self.step, note, show=False)  # opening the data has shown them
        for note in [*notes, *_setup_notes(job, ranks, self.learner)]:
            self._note(note)

    def loop(self) -> None:
        job, settings = self.job, self.job.config.run
        agree_every = _GPU_AGREE_EVERY if self.ranks.device.type == "cuda" else 1
        if job.rescore_best and self.validator:
            self._score_best_again(self.validator)
        # The run may have been stopped between saving and validating.
        if job.rescore_best or (job.folder.scores() or {}).get("validated", 0) < self.step:
            self._validate_if_due()
        if self.step < job.steps:
            self.feed.advance()
            if self.ranks.any(self._wants_to_stop()):
                return self._raise_any_fault()
        while self.step < job.steps:
            torch.backends.cudnn.benchmark = True
            # Dropout and the like depend on the step alone, so that resuming repeats them.
            seeds = np.random.SeedSequence([job.config.seed, self.step, self.ranks.rank])
            torch.manual_seed(int(seeds.generate_state(1)[0]))
            result = self.learner.step(self.step, iter(self.feed.batches))
            self.step, self.seen = self.step + 1, self.seen + job.batching.total
            self.sums += result.measures
            if self.journal:
                self.journal.advance(self.step)
                if self._due(settings.picture_every):
                    self.journal.pictures(self.step, result)
            self.feed.advance()

            saving = self._due(settings.save_every) or self._due(settings.validate_every)
            logging = self._due(settings.log_every)
            if not (
                saving
                or logging
                or self._due(agree_every)
                or (self.ranks.size == 1 and self._wants_to_stop())
            ):
                continue
            stopping = self.ranks.any(self._wants_to_stop())
            means = self._finite_means()
            if logging or stopping:
                self._log(means, result.lr)
            if saving or stopping:
                self._save()
            if stopping or not self._validate_if_due():
                return self._raise_any_fault()
        if self.validator:
            self.validator.write_report()

    def close(self) -> None:
        self.feed.close()
        if self.journal:
            self.journal.close()

    def _make_learner(self, notes: list[str]) -> Learner:
        job, config = self.job, self.job.config
        last = job.folder.last()
        torch.manual_seed(config.seed)
        download = config.model.pretrained and last is None and job.init is None
        model = RRNet(
            len(job.train.classes), config.model.model_copy(update={"pretrained": download}), config.proposals
        )
        if last is None and job.init:
            notes.append(initialise(model, job.train.classes, job.init, config.model.backbone))
        learner = Learner(model, config, job.batching, job.steps, self.ranks)
        if last and last.training:
            learner.restore(last.weights, last.training)
            self.seen = last.training["seen"]
        return learner

    def _wants_to_stop(self) -> bool:
        return self.stop.made or self.feed.fault is not None

    def _raise_any_fault(self) -> None:
        """On every rank, and so only once the leader has saved."""
        for fault in filter(None, self.ranks.gather(self.feed.fault)):
            saved = f"The run is saved at step {self.step}. " if self.step else ""
            raise InputError(f"{fault}\n{saved}Mend or remove the file, and run the same command again")

    def _due(self, every: int) -> bool:
        return self.step % every == 0 or self.step == self.job.steps

    def _finite_means(self) -> dict[str, float]:
        """The measures since the last log line, over all ranks, which therefore all stop together."""
        sums = dict(zip(MEASURES, self.ranks.mean(self.sums).tolist(), strict=True))
        # fp16 training finds its loss scale by overflowing, and skips those steps.
        overflowed = sums["overflows"] and not self.learner.scaler.is_enabled()
        if overflowed or not np.isfinite(sums["loss"]):
            raise self._diverged("the loss or its gradient")
        return {name: total / (self.step - self.summed_from) for name, total in sums.items()}

    def _diverged(self, what: str) -> InputError:
        precision = "" if self.learner.precision == "fp32" else ", or run.precision=fp32"
        return InputError(
            f"{what} became non-finite by step {self.step}; nothing was saved from it. Run again with a "
            f"lower rate, such as --set train.lr={self.job.config.train.lr / 4:g}{precision}"
        )

    def _log(self, means: dict[str, float], lr: float) -> None:
        steps, now = self.step - self.summed_from, time.monotonic()
        if skipped := round(means.pop("overflows") * steps):
            self._note(
                f"fp16 gradients overflowed, so {skipped} of the {steps} steps up to {self.step} were skipped"
            )
        if self.journal:
            speed = steps * self.job.batching.total / max(now - self.summed_since, 1e-9)
            self.journal.losses(self.step, means | {"lr": lr, "images_per_second": speed})
        self.sums.zero_()
        self.summed_from, self.summed_since = self.step, now

    def _save(self) -> None:
        if self.ranks.any(not self.learner.is_finite()):
            raise self._diverged("a weight")
        if self.ranks.leads:
            job, (weights, training) = self.job, self.learner.state()
            training |= {"seen": self.seen, "facts": job.facts, "landmarks": job.landmarks}
            checkpoint = Checkpoint(job.config, job.train.classes, self.step, weights, training)
            job.folder.save(checkpoint, periodic=self.step % job.config.run.save_every == 0)

    def _validate_if_due(self) -> bool:
        """False if a stop signal cut the validation short."""
        if self.validator is None or not self._due(self.job.config.run.validate_every):
            return True
        scores = self.validator.score(self.learner.inference_model(), self.step)
        if scores and self.journal:
            self.journal.validation(self.step, scores)
        return scores is not None

    def _score_best_again(self, validator: Validator) -> None:
        best = self.job.folder.best()
        if scores := validator.score(best.model(), best.step, replace=True):
            self._note(f"on the changed val split, best.pt scores AP {scores['AP']:.2f}")

    def _note(self, text: str) -> None:
        if self.journal:
            self.journal.note(self.step, text)


def _setup_notes(job: Job, ranks: Ranks, learner: Learner) -> Iterator[str]:
    config, batching = job.config, job.batching
    used = {learner.precision: True, "compiled": learner.compiled, "SyncBatchNorm": learner.synced}
    extras = [name for name, on in used.items() if on]
    yield f"preset {config.preset} ({config.model.backbone}) for {job.steps} steps, into {job.folder.path}"
    yield f"device: {ranks.size} x {hardware.describe(ranks.device)}; precision: {', '.join(extras)}"
    yield (
        f"global batch {batching.total} (devices {batching.devices}, {batching.device_batch} on each, "
        f"accumulation {batching.accumulation}); learning rate {batching.lr:.3g}"
    )
    if ranks.device.type == "cuda" and ranks.local_size < (gpus := torch.cuda.device_count()):
        yield f"only {ranks.local_size} of this machine's {gpus} GPUs are in use; each needs its own rank"
    wanted = config.train.batch or config.train.device_share * batching.devices
    if wanted != batching.total:
        yield (
            f"a batch of {wanted} does not split evenly over {batching.devices} devices, so it "
            f"grew to {batching.total}, the rate from {config.train.lr:g} to {batching.lr:.3g}"
        )
