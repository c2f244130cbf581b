"""Settings of a service's worker process."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WorkerSettings:
    metrics_host: str = "127.0.0.1"
    """The address on which /metrics, /healthz and /readyz are served."""
