"""Records and late labels in; blocks and rejections out."""

from collections.abc import Sequence

from aiokafka import ConsumerRecord

from driftline.ingest.stage import Ingest
from driftline.runtime.outbox import Outbox
from driftline.runtime.service import Service
from driftline.runtime.streams import Streams
from driftline.settings import Settings


class IngestService(Service):
    name = "ingest"
    # Large, because one fetch is shared among all of its streams, and each block has a fixed cost.
    fetch_bytes = 4 * 2**20

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.linger = settings.worker.linger
        self._ingest = Ingest(settings)

    def process(self, messages: Sequence[ConsumerRecord], streams: Streams, outbox: Outbox) -> int:
        ingested = self._ingest.process(messages)
        for block, payload in zip(ingested.blocks, ingested.payloads, strict=True):
            outbox.add(self.names.blocks, block.stream.encode(), [payload])
            outbox.tally.passed_on(len(block), block.timestamps)
        self.reject(ingested.rejections, outbox)
        outbox.tally.records_in += len(messages)
        return len(messages)
