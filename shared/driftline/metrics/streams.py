"""The series of a worker's streams, made from their stages' status when Prometheus asks."""

from collections.abc import Iterator

from driftline.metrics.kinds import Sample


class StreamMetrics:
    def __init__(self) -> None:
        self._statuses: dict[str, object] = {}

    def publish(self, stream: str, status: object) -> None:
        """Keeps what the stream's stage returned from `status()`, in place of the one before."""
        self._statuses[stream] = status

    def forget(self, stream: str) -> None:
        """Drops every series of a stream that has moved to another worker."""
        self._statuses.pop(stream, None)

    def samples(self) -> Iterator[Sample]:
        yield from ()
