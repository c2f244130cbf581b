"""When costly work is due: often on a young concept, then ever more rarely."""

from dataclasses import dataclass


@dataclass(slots=True)
class Pace:
    growth: int
    """Work is next due when the concept is this many times as old."""
    longest_wait: int
    due: int
    age: int = 0
    """Labels since the concept began."""

    @property
    def wait(self) -> int:
        """Labels until work is due."""
        return self.due - self.age

    def postpone(self) -> None:
        """Note that the work has just been done."""
        self.due = min(self.age * self.growth, self.age + self.longest_wait)
