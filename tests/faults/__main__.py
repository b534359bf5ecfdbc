"""The long run of the fault suite, on clusters of its own. It prints its counts, and fails if any case did."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import logging
import random
import signal
import sys
import time

from tests.localkafka.cluster import Cluster
from tests.support.modules import Zygote
from tests.support.shared import VERSION

from .rig import Rig

PARTS = ("stateful", "kill-points", "brokers", "transfers", "undos", "over-time", "follow")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"{', '.join(PARTS)}; all by default")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000), help="random by default")
    parser.add_argument("--tasks", type=int, help="tasks of the stateful part (1000) and of over-time (2000)")
    parser.add_argument("--kills", type=int, default=200, help="the least kills of transfers, and of undos (200)")
    parser.add_argument("--minutes", type=float, default=20, help="how long the follow part lasts (20)")
    parser.add_argument("--jobs", type=int, default=12, help="cases at once (12)")
    parser.add_argument("--only", metavar="CASE", default="", help="run only the cases whose names start so")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    return arguments


def main():
    arguments, failures = parse_arguments(), 0
    sizes = {
        "stateful": [arguments.tasks or 1000],
        "over-time": [arguments.tasks or 2000],
        "transfers": [arguments.kills],
        "undos": [arguments.kills],
        "follow": [arguments.minutes],
    }
    logging.getLogger("librdkafka").setLevel(logging.CRITICAL)
    print(f"Kafka {VERSION}, seed {arguments.seed}", flush=True)
    with contextlib.closing(Zygote()) as zygote:
        for part in arguments.parts or PARTS:
            started = time.monotonic()
            module = importlib.import_module(f"tests.faults.{part.replace('-', '_')}")
            with getattr(module, "cluster", Cluster)(VERSION, authorizer=True) as cluster:
                rig = Rig(cluster, zygote, seed=arguments.seed, jobs=arguments.jobs, only=arguments.only)
                try:
                    module.run(rig, *sizes.get(part, ()))
                finally:
                    print(f"\n{part}: {len(rig.failures)} failed, {time.monotonic() - started:.0f} s")
                    print(*(f"{count:8,}  {what}" for what, count in sorted(rig.counts.items())), sep="\n", flush=True)
            failures += len(rig.failures)
    return 1 if failures else 0


if __name__ == "__main__":
    # After either signal, the cases under way end and the counts so far are printed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
