"""Decides which changes are worth an event, so that one change pages once."""

from dataclasses import dataclass

from driftline.detectors.change import ConceptChange, InputChange

# A change that begins this soon after the last is its next step, as in a gradual drift...
_SETTLED = 1500
# ...unless the error leaps, after a quiet spell, further than any gradual drift could have taken it.
_QUIET = 600
_LEAP = 0.25


@dataclass
class Incidents:
    """Positions are record numbers; they start long enough ago for the first change to count."""

    concept_started: int = -_SETTLED
    concept_detected: int = -_SETTLED
    input_started: int = -_SETTLED
    explained: int = -_SETTLED
    """The start of the last input event that could already tell what the change did to the error."""

    def admits_concept(self, change: ConceptChange, record: int) -> bool:
        previous = max(self.concept_started, self.explained)
        leaps = change.errors.rise > _LEAP and change.started - max(self.concept_detected, previous) > _QUIET
        self.concept_started, self.concept_detected = change.started, record
        return change.started - previous >= _SETTLED or leaps

    def admits_input(self, change: InputChange, with_errors: bool) -> bool:
        near_concept = change.started - self.concept_started < _QUIET
        admitted = change.started - self.input_started >= _SETTLED and not near_concept
        self.input_started = change.started
        if admitted and with_errors:
            self.explained = change.started
        return admitted
