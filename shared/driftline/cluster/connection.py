"""Making first contact with a cluster, and saying why when that fails."""

import asyncio
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager

from aiokafka import errors as refusals
from aiokafka.conn import create_conn
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from driftline.cluster.clients import client_options, security_options
from driftline.cluster.errors import BrokerError
from driftline.settings.kafka import KafkaSettings

_PATIENCE_SECONDS = 8


def check_connection(settings: KafkaSettings) -> None:
    """Raises BrokerError unless some bootstrap server lets this client in. Blocks: not for an event loop.

    The clients retry every failure until they time out and then drop its cause, so that a wrong
    password looks like a broker that is down. One bare connection to each server keeps the cause.
    """
    asyncio.run(_reach_any(settings))


@contextmanager
def admin_client(settings: KafkaSettings) -> Iterator[KafkaAdminClient]:
    """A checked connection, whose failures come out as BrokerError."""
    check_connection(settings)
    try:
        with closing(KafkaAdminClient(**client_options(settings))) as admin:
            yield admin
    except KafkaError as error:
        raise BrokerError(f"Kafka at {settings.broker} failed a request: {error}") from error


async def _reach_any(settings: KafkaSettings) -> None:
    reasons = []
    for attempt in asyncio.as_completed(
        [_failure(host, port, settings) for host, port in settings.servers()]
    ):
        reason = await attempt
        if reason is None:
            return
        reasons.append(reason)
    raise BrokerError("\n".join(reasons))


async def _failure(host: str, port: int, settings: KafkaSettings) -> str | None:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            connection = await create_conn(host, port, **security_options(settings))
    except (OSError, ValueError, refusals.KafkaError) as error:
        return f"Cannot connect to Kafka at {host}:{port}: {_explain(error, settings)}"
    connection.close()
    return None


def _explain(error: Exception, settings: KafkaSettings) -> str:
    match error:
        case ConnectionRefusedError():
            return (
                "nothing is listening there. Start a broker with `driftline up`, or name one with --broker."
            )
        case TimeoutError():
            return f"no answer in {_PATIENCE_SECONDS} seconds, using {settings.protocol}."
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message}). Check kafka.ca_file."
    return f"{error}"
