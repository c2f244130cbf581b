"""The reduct of one stream, at a cost that falls as the concept settles."""

from dataclasses import dataclass, field

import numpy as np

from driftline.arrays import F64, I32
from driftline.reduction.significance import significant_reduct
from driftline.tables.pace import Pace
from driftline.tables.rows import Rows

_SAMPLE = 512
_PAIRS = 6


def _young_pace() -> Pace:
    return Pace(growth=3, longest_wait=5000, due=100)


@dataclass(slots=True)
class StreamReduct:
    selected: list[int] = field(default_factory=list)
    """The features that the class depends on, most useful first; none until some beat chance."""
    searches: int = 0
    waiting: Rows = field(default_factory=Rows)
    pace: Pace = field(default_factory=_young_pace)

    def update(self, values: F64, labels: I32) -> None:
        """Take the labelled rows since the last call."""
        self.pace.age += len(labels)
        if self.pace.wait < _SAMPLE:
            self.waiting = self.waiting.followed_by(Rows(values, labels).last(_SAMPLE)).last(_SAMPLE)
        if self.pace.wait <= 0:
            self.searches += 1
            self.selected = significant_reduct(
                self.waiting, self.selected, _PAIRS, np.random.default_rng(self.searches)
            )
            self.pace.postpone()
            if self.pace.wait >= _SAMPLE:
                self.waiting = Rows()

    def restart(self, values: F64, labels: I32) -> None:
        """Search often again, starting with the rows that followed a change."""
        self.waiting, self.pace = Rows(), _young_pace()
        self.update(values, labels)
