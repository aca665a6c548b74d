"""The training recipe's crops as pictures, for a framework that cannot run the recipe itself."""

from dataclasses import dataclass

import numpy as np

from rrdata.export.variants import Variant, masked
from rrdata.formats import Annotations, Writer
from rrdata.loading import Stream
from rrdata.transforms import Compose


@dataclass(frozen=True)
class Crops:
    """The first `count` samples that the loader would give, as `writer`'s format can hold them."""

    recipe: Compose
    stream: Stream
    images: int  # in an epoch
    count: int
    writer: Writer

    def at(self, position: int) -> Variant:
        """The crop at this `position`, counted through the epochs."""
        sample = self.recipe(*self.stream.draw(*divmod(position, self.images)))
        details = {
            "sources": sorted({name for name, _ in sample.origins}),
            "pasted": int(sample.pasted.sum()),
        }
        ignored, others = sample.ignored, sample.others  # the others include what the crop has cut
        if self.writer.keeps_regions and not self.writer.keeps_others:
            ignored = np.concatenate([ignored, others])
        elif len(others) and not self.writer.keeps_others:
            sample = masked(sample, others)
        name = f"crop_{position:0{len(str(self.count - 1))}}"
        return Variant(name, sample, Annotations(sample.objects, ignored, others), details)
