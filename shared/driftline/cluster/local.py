"""Real Apache Kafka on loopback, in KRaft mode: one node for trying things, or three for fault tests."""

import base64
import json
import os
import socket
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from driftline.cluster.errors import BrokerError
from driftline.cluster.jars import Progress, find_jars, find_java
from driftline.cluster.processes import LOOPBACK, Child, free_ports

_START_SECONDS = 180
_STARTED = "Kafka Server started"
# The quick compiler and the serial collector start sooner, and leave the cores to the workers.
_JAVA_OPTIONS = (
    "-Xms128m",
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSS",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)


class Node:
    """One process that is both broker and controller. It can be started again after `stop` or `kill`."""

    def __init__(self, directory: Path, port: int, properties: dict[str, str], java: Sequence[str]) -> None:
        self.port = port
        self.properties = properties | {"log.dirs": str(directory / "data")}
        self.log = directory / "kafka.log"
        self._directory = directory
        self._java = java
        self._child: Child | None = None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.running

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        self._claim_port()
        self._child = self._run("kafka.Kafka", self._write_properties())

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while _STARTED not in self.log.read_text(errors="replace"):
            if not self.running or time.monotonic() > deadline:
                raise self.failure("did not start")
            time.sleep(0.05)

    def stop(self, patience: float = 30) -> None:
        if self._child:
            self._child.stop(patience)

    def kill(self) -> None:
        if self._child:
            self._child.kill()

    def format(self, cluster_id: str) -> None:
        """Prepares the data folder, unless an earlier run has."""
        if (self._directory / "data" / "meta.properties").exists():
            return
        arguments = ["format", f"--cluster-id={cluster_id}", "--config", self._write_properties()]
        if self._run("kafka.tools.StorageTool", *arguments).finish(_START_SECONDS):
            raise self.failure("could not format its data folder")

    def failure(self, what: str) -> BrokerError:
        lines = [line for line in self.log.read_text(errors="replace").splitlines() if line[:1].strip()]
        return BrokerError("\n".join([f"Kafka {what}. The end of {self.log}:", *lines[-6:]]))

    def _claim_port(self) -> None:
        try:
            socket.create_server((LOOPBACK, self.port)).close()
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise BrokerError(
                f"Cannot listen on port {self.port}: {reason}. Choose another --port."
            ) from error

    def _write_properties(self) -> str:
        self._directory.mkdir(parents=True, exist_ok=True)
        file = self._directory / "server.properties"
        # Java reads this file as Latin-1 with \u escapes, which are JSON's too.
        file.write_text(
            "".join(f"{key}={json.dumps(value)[1:-1]}\n" for key, value in self.properties.items())
        )
        return str(file)

    def _run(self, *arguments: str) -> Child:
        with self.log.open("wb") as output:
            return Child([*self._java, *arguments], output)


class LocalCluster:
    """A node on each of `ports`, with its data under `directory`. As a context manager, a running one."""

    def __init__(
        self,
        directory: Path,
        ports: Sequence[int],
        properties: Mapping[str, str] | None = None,
        progress: Progress = lambda _: None,
    ) -> None:
        directory = directory.resolve()
        java = [find_java(), *_JAVA_OPTIONS, "-cp", str(find_jars(progress) / "*")]
        controllers = [port for port in free_ports(2 * len(ports)) if port not in ports][: len(ports)]
        self.nodes = [
            Node(
                directory / f"node-{number}",
                port,
                _properties(number, port, controllers) | dict(properties or {}),
                java,
            )
            for number, port in enumerate(ports)
        ]
        """Each node's place in this list is its broker id."""
        self.broker = ",".join(f"{LOOPBACK}:{port}" for port in ports)

    def start(self) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        for node in self.nodes:
            node.format(cluster_id)
        # No node is ready until a majority of them runs.
        for node in self.nodes:
            node.launch()
        for node in self.nodes:
            node.wait_until_ready()

    def stop(self) -> None:
        for node in self.nodes:
            # Once the majority has gone, the rest would wait for minutes to hand over their partitions.
            node.stop(30 if len(self.nodes) == 1 else 3)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            for node in self.nodes:
                node.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _properties(number: int, port: int, controllers: Sequence[int]) -> dict[str, str]:
    replicas = min(3, len(controllers))
    settings = {
        "node.id": number,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://{LOOPBACK}:{port},CONTROLLER://{LOOPBACK}:{controllers[number]}",
        "advertised.listeners": f"PLAINTEXT://{LOOPBACK}:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": ",".join(f"{n}@{LOOPBACK}:{at}" for n, at in enumerate(controllers)),
        "default.replication.factor": replicas,
        "offsets.topic.replication.factor": replicas,
        "offsets.topic.num.partitions": 2,
        "transaction.state.log.replication.factor": replicas,
        "transaction.state.log.min.isr": max(1, replicas - 1),
        "transaction.state.log.num.partitions": 2,
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 2000,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
        # A node that was killed cannot register again until its session has run out.
        "broker.heartbeat.interval.ms": 500,
        "broker.session.timeout.ms": 6000,
        "log.cleaner.dedupe.buffer.size": 16 * 2**20,
        "num.network.threads": 2,
        "num.io.threads": 4,
    }
    return {key: str(value) for key, value in settings.items()}
