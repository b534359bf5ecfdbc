"""OSO's legacy segments, which are JSON arrays, in the record layout of its binary ones."""

from __future__ import annotations

import base64
import struct
from itertools import pairwise

from ..._units import LONG_MAX
from ..manifest import Segment
from .fields import Malformed, number, optional, parse_json, required

MAX_JSON_BYTES = 128 << 20


def as_record_bytes(data: bytes, segment: Segment) -> bytes:
    """The whole file is checked here, since it has no checksum of its own."""
    entries = parse_json(data)
    if not isinstance(entries, list):
        raise Malformed("it is neither in OSO's binary format nor a JSON array")
    offsets = [number(entry, "offset") for entry in entries]
    in_order = all(earlier < later for earlier, later in pairwise(offsets))
    if len(offsets) != segment.records or offsets[-1] != segment.end_offset - 1 or not in_order:
        raise Malformed("it does not hold the records that its manifest lists")
    try:
        return b"".join(map(_record, entries, offsets))
    except (ValueError, struct.error) as error:
        raise Malformed(f"a record cannot be read ({error})") from None


def _record(entry: object, offset: int) -> bytes:
    headers = optional(entry, "headers", list) or []
    parts = [struct.pack("<qq", number(entry, "timestamp", least=-1, most=LONG_MAX), offset)]
    parts += (_field(entry, "key"), _field(entry, "value"), struct.pack("<H", len(headers)))
    for header in headers:
        name = required(header, "key", str).encode()
        parts += (struct.pack("<H", len(name)), name, _field(header, "value"))
    record = b"".join(parts)
    return struct.pack("<I", len(record)) + record


def _field(holder: object, name: str) -> bytes:
    text = optional(holder, name, str)
    if text is None:
        return struct.pack("<i", -1)
    data = base64.b64decode(text, validate=True)
    return struct.pack("<i", len(data)) + data
