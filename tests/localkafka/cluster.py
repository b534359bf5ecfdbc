"""A real Apache Kafka cluster on loopback. Its state is in its folder, so several processes can share it."""

from __future__ import annotations

import base64
import json
import signal
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import psutil

from . import wire
from .downloads import version_tuple
from .jvm import java
from .ports import LOOPBACK, free_port
from .processes import OwnedFolder, Server, destroy
from .settings import Listener, Settings, host_port, properties_text
from .tools import tool_class

START_TIMEOUT = 240


def random_id() -> str:
    """An id in Kafka's spelling, which its tools cannot mistake for a flag."""
    while (text := base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")).startswith("-"):
        pass
    return text


class Cluster:
    """Takes the fields of `Settings`. Nodes are numbered from 1. Use it in a `with`, or call `start` and `close`."""

    def __init__(self, version: str = Settings.version, *, folder: Path | None = None, **settings: Any) -> None:
        self.settings = Settings(version, **settings)
        self.version = self.settings.release
        self.nodes = list(range(1, self.settings.nodes + 1))
        self.listeners = {listener.name: listener for listener in (Listener("PLAINTEXT"), *self.settings.listeners)}
        parent = self.settings.data_parent
        self._owned = None if folder else OwnedFolder(Path(parent) if parent else None)
        self.folder: Path = self._owned.path if self._owned else folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.cluster_id: str = self._remembered("cluster-id", random_id)

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill every node and remove the data."""
        if self._owned:
            self._owned.close()
        else:
            destroy(self.folder)

    def at_least(self, version: str) -> bool:
        return version_tuple(self.version) >= version_tuple(version)

    # Addresses

    def port(self, node: int = 1, listener: str = "PLAINTEXT") -> int:
        return self._remembered(f"port-{node}-{listener}", free_port)

    def advertised_port(self, node: int = 1, listener: str = "PLAINTEXT") -> int:
        if self.listeners[listener].proxied:
            return self.port(node, f"{listener}-proxy")
        return self.listeners[listener].advertised_port or self.port(node, listener)

    def address(self, node: int = 1, listener: str = "PLAINTEXT") -> str:
        host = self.listeners[listener].host if listener in self.listeners else LOOPBACK
        return host_port(host, self.port(node, listener))

    def servers(self, listener: str = "PLAINTEXT") -> str:
        return ",".join(self.address(node, listener) for node in self.nodes)

    @property
    def bootstrap_servers(self) -> str:
        return self.servers()

    @property
    def connection(self) -> dict[str, Any]:
        """Module options."""
        return {"bootstrap_servers": self.servers()}

    @property
    def client_config(self) -> dict[str, Any]:
        """Settings for confluent-kafka."""
        return {"bootstrap.servers": self.servers()}

    @property
    def zookeeper_address(self) -> str:
        return self.address(0, "ZOOKEEPER")

    def live_addresses(self) -> list[tuple[str, int]]:
        return [(LOOPBACK, self.port(node)) for node in self.nodes if self.is_running(node)]

    # Nodes

    def start(self, *nodes: int) -> Self:
        """Start these nodes, or all brokers, unless they run already, and wait until they serve."""
        nodes = nodes or tuple(self.nodes)
        self.resume(*nodes)
        down = [node for node in nodes if not self._server(node).process]
        if down:
            if self.settings.zookeeper:
                self._start_zookeeper()
            for node in down:
                self._configure(node)
            with ThreadPoolExecutor() as pool:
                list(pool.map(self._launch, down))
            self._wait_until_serving(down)
        return self

    def stop(self, *nodes: int) -> None:
        """Shut down cleanly."""
        for node in nodes or self.nodes:
            self._server(node).end(signal.SIGTERM)

    def kill(self, *nodes: int) -> None:
        for node in nodes or self.nodes:
            self._server(node).end()

    def pause(self, *nodes: int) -> None:
        for node in nodes or self.nodes:
            self._server(node).send(signal.SIGSTOP)

    def resume(self, *nodes: int) -> None:
        for node in nodes or self.nodes:
            self._server(node).send(signal.SIGCONT)

    def is_running(self, node: int = 1) -> bool:
        process = self._server(node).process
        return process is not None and process.status() != psutil.STATUS_STOPPED

    def pid(self, node: int = 1) -> int:
        return self._server(node).process.pid

    def add_controller(self) -> int:
        """Start a controller-only node, which follows a dynamic quorum as an observer, and return its id."""
        node = 100
        while self._server(node).folder.exists():
            node += 1
        self.start(node)
        return node

    def directory_id(self, node: int) -> str:
        """The id of the node's metadata folder, by which the quorum knows a voter."""
        lines = (self.log_dirs(node)[0] / "meta.properties").read_text().splitlines()
        return next(line.partition("=")[2] for line in lines if line.startswith("directory.id="))

    def log_dirs(self, node: int = 1) -> list[Path]:
        return [self._server(node).folder / f"data-{index}" for index in range(1, self.settings.log_dirs + 1)]

    def properties_file(self, node: int = 1) -> Path:
        return self._server(node).folder / "server.properties"

    def log(self, node: int = 1) -> str:
        return self._server(node).log()

    # Kafka's command-line tools

    def tool_command(self, name: str, *args: object) -> list[str]:
        """The command line of `kafka-topics` and its like, or of a Java class."""
        return [*java(self.version), *self.settings.jvm_args, tool_class(name, self.version), *map(str, args)]

    def tool(self, name: str, *args: object, stdin: str = "", check: bool = True) -> str:
        """Run a tool and return its output."""
        done = subprocess.run(self.tool_command(name, *args), input=stdin, capture_output=True, text=True)
        if check and done.returncode:
            raise RuntimeError(f"{name} failed:\n{done.stdout}{done.stderr}")
        return done.stdout if check else done.stdout + done.stderr

    def _server(self, node: int) -> Server:
        return Server(self.folder / f"node-{node}")

    def _remembered(self, key: str, make: Any) -> Any:
        file = self.folder / f"{key}.json"
        if not file.exists():
            file.write_text(json.dumps(make()))
        return json.loads(file.read_text())

    def _configure(self, node: int) -> None:
        settings = self.settings
        listeners = list(self.listeners.values()) if node in self.nodes else []
        bound = [f"{each.name}://{self.address(node, each.name)}" for each in listeners]
        advertised = [
            f"{each.name}://{host_port(each.advertised_host or each.host, self.advertised_port(node, each.name))}"
            for each in listeners
        ]
        protocols = [f"{each.name}:{each.protocol}" for each in self.listeners.values()]
        if settings.zookeeper:
            role = {"broker.id": node, "zookeeper.connect": self.zookeeper_address}
        else:
            role = self._kraft_properties(node)
            bound.append(f"CONTROLLER://{self.address(node, 'CONTROLLER')}")
            if settings.dynamic_quorum:
                advertised.append(bound[-1])
        properties = {
            **settings.common_properties(),
            **role,
            "listeners": ",".join(bound),
            "advertised.listeners": ",".join(advertised),
            "listener.security.protocol.map": ",".join([*protocols, "CONTROLLER:PLAINTEXT"]),
            "log.dirs": ",".join(map(str, self.log_dirs(node))),
            "broker.rack": dict(enumerate(settings.racks, 1)).get(node),
            **settings.properties,
            **settings.node_properties.get(node, {}),
        }
        self._server(node).folder.mkdir(exist_ok=True)
        self.properties_file(node).write_text(properties_text(properties))

    def _kraft_properties(self, node: int) -> dict[str, object]:
        if self.settings.dynamic_quorum:
            quorum = {"controller.quorum.bootstrap.servers": self.servers("CONTROLLER")}
        else:
            voters = (f"{voter}@{self.address(voter, 'CONTROLLER')}" for voter in self.nodes)
            quorum = {"controller.quorum.voters": ",".join(voters)}
        roles = "broker,controller" if node in self.nodes else "controller"
        for voter in self.nodes:
            self._remembered(f"directory-{voter}", random_id)
        return {"node.id": node, "process.roles": roles, "controller.listener.names": "CONTROLLER", **quorum}

    def _format(self, node: int) -> None:
        args = ["--cluster-id", self.cluster_id, "--config", self.properties_file(node), *self.settings.format_args]
        if node not in self.nodes:
            args.append("--no-initial-controllers")
        elif self.settings.dynamic_quorum:
            voters = (
                f"{voter}@{self.address(voter, 'CONTROLLER')}:{self._remembered(f'directory-{voter}', random_id)}"
                for voter in self.nodes
            )
            args += ["--initial-controllers", ",".join(voters)]
        self.tool("kafka-storage", "format", *args)

    def _launch(self, node: int) -> None:
        settings = self.settings
        if not settings.zookeeper and not (self.log_dirs(node)[0] / "meta.properties").exists():
            self._format(node)
        jvm = java(self.version, full_speed=settings.full_speed, log_level=settings.log_level)
        self._server(node).spawn([*jvm, *settings.jvm_args, "kafka.Kafka", str(self.properties_file(node))])

    def _start_zookeeper(self) -> None:
        server = self._server(0)
        if not server.process:
            server.folder.mkdir(exist_ok=True)
            config = server.folder / "zoo.cfg"
            properties = {
                "dataDir": server.folder,
                "clientPortAddress": LOOPBACK,
                "clientPort": self.port(0, "ZOOKEEPER"),
                "admin.enableServer": False,
            }
            config.write_text(properties_text(properties))
            server.spawn([*java(self.version), "org.apache.zookeeper.server.ZooKeeperServerMain", str(config)])

    def _wait_until_serving(self, nodes: list[int]) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while not all(map(self._serves, nodes)):
            for node in nodes:
                if not self._server(node).process or time.monotonic() > deadline:
                    raise RuntimeError(f"Kafka {self.version} node {node} did not start:\n{self.log(node)[-4000:]}")
            time.sleep(0.1)
        if self.settings.zookeeper:
            self.cluster_id = wire.metadata((LOOPBACK, self.port(nodes[0]))).cluster_id
            (self.folder / "cluster-id.json").write_text(json.dumps(self.cluster_id))

    def _serves(self, node: int) -> bool:
        try:
            if node not in self.nodes:
                wire.connect((LOOPBACK, self.port(node, "CONTROLLER"))).close()
                return True
            known = wire.metadata((LOOPBACK, self.port(node))).brokers
        except OSError:
            return False
        return all(other in known for other in self.nodes if self.is_running(other))
