"""Choosing brokers for replicas: as few moves as possible, then across racks, then evenly."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from .._errors import InputError, listed
from .._model.moves import Replicas
from .._model.topics import Partition
from .._units import counted, parse_count


class Placer:
    """Places one partition after another, and counts each choice into the load that the next one sees."""

    def __init__(self, racks: Mapping[int, str | None], receivers: Collection[int], placed: Iterable[Replicas]) -> None:
        self._racks = racks
        self._receivers = sorted(receivers)
        self._load = Counter(node for replicas in placed for node in replicas)

    def place(self, partition: Partition, factor: int, leaving: Collection[int] = ()) -> Replicas:
        """`factor` replicas, none on `leaving`. The order stays, and a newcomer takes a leaver's place."""
        self._load.subtract(partition.replicas)
        staying = [node for node in partition.replicas if node not in leaving]
        chosen = self._best_to_keep(partition, staying, factor) if len(staying) > factor else staying
        newcomers: list[int] = []
        while len(chosen) + len(newcomers) < factor:
            newcomers.append(self._best_to_add([*chosen, *newcomers], leaving, factor))
        replicas = []
        for node in partition.replicas:
            if node in chosen:
                replicas.append(node)
            elif newcomers:
                replicas.append(newcomers.pop(0))
        self._load.update(replicas + newcomers)
        return (*replicas, *newcomers)

    def _best_to_keep(self, partition: Partition, candidates: list[int], count: int) -> list[int]:
        kept: list[int] = []

        def rank(node: int) -> tuple[int, ...]:
            return (
                node != partition.leader,
                node not in partition.isr,
                self._rack_mates(node, kept),
                node != partition.replicas[0],
                self._load[node],
            )

        while len(kept) < count:
            kept.append(min((node for node in candidates if node not in kept), key=rank))
        return kept

    def _best_to_add(self, taken: list[int], leaving: Collection[int], factor: int) -> int:
        usable = [node for node in self._receivers if node not in leaving]
        free = [node for node in usable if node not in taken]
        if not free:
            raise InputError(
                f"{counted(factor, 'replica')} a partition need as many brokers, but those that can take one are: "
                f"{listed(usable) or 'none'}. Add a broker, or lower replication_factor"
            )
        # Among equals, the next id after the partition's last broker: that spreads the pairs as well.
        last = taken[-1] if taken else -1
        return min(free, key=lambda node: (self._rack_mates(node, taken), self._load[node], node < last, node))

    def _rack_mates(self, node: int, others: Iterable[int]) -> int:
        rack = self._racks.get(node)
        return 0 if rack is None else sum(self._racks.get(other) == rack for other in others)


def broker_id(value: object, option: str) -> int:
    return parse_count(value, option, most=2**31 - 1)


def broker_ids(value: object, option: str) -> tuple[int, ...]:
    """One id or a list of them, each once. None gives no ids."""
    if value == []:
        raise InputError(f'{option} is empty. An empty list never means "all": name the brokers')
    items = [] if value is None else value if isinstance(value, list) else [value]
    return tuple(dict.fromkeys(broker_id(item, option) for item in items))
