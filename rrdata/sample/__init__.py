"""The Sample, the checks on what goes into one, and what is known of classes."""

from rrdata.sample.checks import checked_image
from rrdata.sample.classes import (
    VISDRONE_CLASSES,
    ClassFacts,
    Names,
    are_visdrones,
    class_key,
    facts_of,
    with_role,
)
from rrdata.sample.sample import Sample, given_or_estimated

__all__ = [
    "VISDRONE_CLASSES",
    "ClassFacts",
    "Names",
    "Sample",
    "are_visdrones",
    "checked_image",
    "class_key",
    "facts_of",
    "given_or_estimated",
    "with_role",
]
