import asyncio
import logging
from dataclasses import replace

import pytest
from aiokafka import AIOKafkaProducer

from driftline.cluster.clients import client_options
from driftline.cluster.connection import check_connection
from driftline.cluster.errors import BrokerError, TopicError
from driftline.cluster.reading import read_topic
from driftline.cluster.topics import ensure_topics
from driftline.errors import SettingsError

pytestmark = pytest.mark.kafka


async def commit_one(settings, topic):
    producer = AIOKafkaProducer(**client_options(settings), transactional_id=topic)
    async with producer, producer.transaction():
        await producer.send_and_wait(topic, b"hello")


@pytest.mark.parametrize("way", ["tls", "mutual", "plain", "scram-256", "scram-512", "scram-without-tls"])
def test_one_set_of_settings_lets_every_client_in_and_no_secret_is_logged(secured, way, caplog):
    caplog.set_level(logging.DEBUG)
    settings = replace(secured[way], prefix=way)
    ensure_topics(settings)
    asyncio.run(commit_one(settings, f"{way}.events"))
    with read_topic(settings, f"{way}.events") as reader:
        assert [message.value for message in reader.catch_up()] == [b"hello"]
    assert "security_protocol" in caplog.text, "the clients no longer log their configuration"
    for secret in ("c0rrect", "key-secret"):
        assert secret not in caplog.text + repr(settings) + repr(client_options(settings))


@pytest.mark.parametrize(
    ("way", "changes", "cause"),
    [
        ("plain", {"password": "wrong"}, "authentication failed for app"),
        ("scram-256", {"password": "wrong"}, "authentication failed for app"),
        ("scram-512", {"username": "nobody"}, "authentication failed for nobody"),
        ("scram-without-tls", {"sasl_mechanism": "PLAIN"}, "does not offer PLAIN"),
        ("tls", {"ca_file": None, "security_protocol": "SSL"}, "certificate is not trusted"),
        ("tls", {"ca_file": None}, "hung up on PLAINTEXT"),
        ("tls", {"username": "app", "password": "x"}, "does not use SASL"),
        ("open", {"security_protocol": "SSL"}, "hung up on SSL"),
        ("plain", {"username": None, "password": None}, "hung up on SSL"),
        ("mutual", {"cert_file": None, "key_file": None, "key_password": None}, "kafka.cert_file"),
        ("astray", {}, "advertised.listeners"),
    ],
)
def test_a_refused_client_is_told_the_cause(secured, way, changes, cause):
    with pytest.raises(BrokerError, match=cause):
        ensure_topics(replace(secured[way], **changes))


def test_a_certificate_for_another_host_name_is_not_trusted(secured):
    by_name = replace(secured["tls"], broker=secured["tls"].broker.replace("127.0.0.1", "localhost"))
    with pytest.raises(BrokerError, match="not valid for 'localhost'"):
        check_connection(by_name)


def test_a_client_certificate_from_another_authority_is_refused(secured, certificates):
    files = {"cert_file": str(certificates / "stranger.pem"), "key_file": str(certificates / "stranger.key")}
    with pytest.raises(BrokerError, match="client certificate that it trusts"):
        check_connection(replace(secured["mutual"], **files))


@pytest.mark.parametrize(
    "changes", [{"key_password": None}, {"key_password": "wrong"}, {"ca_file": "missing.pem"}]
)
def test_a_file_that_cannot_be_loaded_names_its_setting(secured, changes):
    with pytest.raises(SettingsError, match=f"kafka.{next(iter(changes))}"):
        check_connection(replace(secured["mutual"], **changes))


def test_a_user_without_acls_is_told_which_topic_is_closed(secured):
    with pytest.raises(TopicError, match=r"describe the topic closed\.\w+.*ACLs"):
        ensure_topics(replace(secured["limited"], prefix="closed"))
