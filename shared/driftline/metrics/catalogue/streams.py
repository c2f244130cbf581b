"""Each stream, from both drift and learner. Counters cover the stream's whole life, and move with it."""

from driftline.metrics.kinds import Counter, Gauge

RECORDS = Counter("driftline_stream_records_total", "Records that the stage has processed.", ("stream",))
FAILED = Gauge(
    "driftline_stream_failed",
    "1 while an error in its model leaves the stream without predictions.",
    ("stream",),
)
UNDETAILED = Gauge(
    "driftline_undetailed_streams",
    "Streams of this worker whose series by feature, class and member are left out.",
)
