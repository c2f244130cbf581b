"""Settings of a service's worker process."""

from dataclasses import dataclass

from driftline.errors import SettingsError


@dataclass(frozen=True)
class WorkerSettings:
    metrics_host: str = "127.0.0.1"
    """The address on which /metrics, /healthz and /readyz are served."""
    linger: float = 0.03
    """Seconds that ingest waits for more records before it closes a block that is not full."""
    snapshot_interval: float = 30.0
    """Seconds until a changed stream is saved; sooner once a tenth of that would be spent in replaying."""
    session_timeout: float = 6.0
    """Seconds of silence after which Kafka gives a worker's partitions to another."""
    stall_timeout: float = 120.0
    """Seconds without progress after which a worker exits. It fails its health check at half of that."""
    accept_loss: bool = False
    """Go on when input, offsets or a snapshot are gone, instead of stopping. Meant for one start."""

    def __post_init__(self) -> None:
        if not 0 <= self.linger <= 10:
            raise SettingsError("worker.linger must be from 0 to 10 seconds")
        for name in ("snapshot_interval", "session_timeout", "stall_timeout"):
            if not 0.1 <= getattr(self, name) <= 86_400:
                raise SettingsError(f"worker.{name} must be from 0.1 to 86,400 seconds")
