"""The Sample, the checks on what goes into one, and what is known of classes."""

from rrdata.sample.checks import (
    checked_flags,
    checked_image,
    checked_labels,
    checked_names,
    checked_road,
    private_image,
    visible_parts,
)
from rrdata.sample.classes import (
    VISDRONE_CLASSES,
    ClassFacts,
    Names,
    are_visdrones,
    class_key,
    facts_of,
    with_role,
)
from rrdata.sample.sample import NO_BOXES, Origin, Sample, require_samples

__all__ = [
    "NO_BOXES",
    "VISDRONE_CLASSES",
    "ClassFacts",
    "Names",
    "Origin",
    "Sample",
    "are_visdrones",
    "checked_flags",
    "checked_image",
    "checked_labels",
    "checked_names",
    "checked_road",
    "class_key",
    "facts_of",
    "private_image",
    "require_samples",
    "visible_parts",
    "with_role",
]
