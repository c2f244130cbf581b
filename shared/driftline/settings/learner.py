"""Settings of the learner."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LearnerSettings:
    use_verdicts: bool = True
    """Whether a concept verdict refits the models from the change point."""
