"""Run a local Kafka until Ctrl-C, for your own playbooks."""

from __future__ import annotations

import argparse
import contextlib
import signal

from .cluster import Cluster
from .downloads import pin_jars
from .processes import destroy, kept_folder
from .settings import NEWEST, RELEASES, Settings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.localkafka", description=__doc__)
    parser.add_argument("--version", default=NEWEST, help=f"{', '.join(RELEASES)} or a full version (%(default)s)")
    parser.add_argument("--nodes", type=int, default=1, choices=range(1, 6), help="brokers (%(default)s)")
    parser.add_argument("--stop-kept", action="store_true", help="stop what FAILSAFE_KEEP_CLUSTERS=1 left running")
    parser.add_argument("--pin", action="store_true", help="write the list of this version's jars, and start nothing")
    options = parser.parse_args()
    if options.stop_kept:
        destroy(kept_folder())
        return
    if options.pin:
        pin_jars(Settings(options.version).release)
        return
    # SIGINT too, which a shell makes its background jobs ignore.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        Cluster(options.version, nodes=options.nodes, authorizer=True) as kafka,
    ):
        print(f"# Apache Kafka {kafka.version} is running. In another shell:")
        print(f"export KAFKA_BOOTSTRAP_SERVERS={kafka.bootstrap_servers}")
        print(f"export KAFKA_CLUSTER_ID={kafka.cluster_id}")
        print("# Ctrl-C stops it and removes its data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
