"""OSO Kafka Backup's archives: the real samples, and a writer for the cases that they lack."""

from __future__ import annotations

import base64
import json
import struct
import zlib
from pathlib import Path

import lz4.block
import zstandard

SAMPLES = Path(__file__).parents[1] / "samples" / "oso"
SUFFIXES = {"none": "", "zstd": ".zst", "lz4": ".lz4"}


def expected(backup_id):
    """By (topic, partition), each record as (offset, timestamp, key, value, headers)."""

    def data(text):
        return None if text is None else base64.b64decode(text)

    records = {}
    for line in map(json.loads, (SAMPLES / backup_id / "expected.jsonl").read_text().splitlines()):
        headers = tuple((data(name), data(value)) for name, value in line["headers"])
        record = (line["offset"], line["timestamp"], data(line["key"]), data(line["value"]), headers)
        records.setdefault((line["topic"], line["partition"]), []).append(record)
    return records


def origin(offset, timestamp):
    return (b"x-original-offset", struct.pack("<q", offset)), (b"x-original-timestamp", struct.pack("<q", timestamp))


def body_of(records):
    def field(data):
        return struct.pack("<i", -1 if data is None else len(data)) + (data or b"")

    def encoded(offset, timestamp, key, value, headers):
        rest = struct.pack("<qq", timestamp, offset) + field(key) + field(value) + struct.pack("<H", len(headers))
        rest += b"".join(struct.pack("<H", len(name)) + name + field(data) for name, data in headers)
        return struct.pack("<I", len(rest)) + rest

    return b"".join(encoded(*record) for record in records)


def packed(body, codec):
    if codec == "zstd":
        return zstandard.ZstdCompressor(write_content_size=False).compress(body)
    return lz4.block.compress(body) if codec == "lz4" else body


def segment_file(records, codec="zstd", body=None):
    head = struct.pack(
        "<4sBB2xQqq", b"KBAK", 1, list(SUFFIXES).index(codec), len(records), records[0][0], records[-1][0]
    )
    start = head + packed(body_of(records) if body is None else body, codec)
    return start + struct.pack("<I", zlib.crc32(start)) + b"BKAE"


def write_archive(root, segments, codec="zstd", encode=segment_file, topic="t"):
    """Backup `b`, of one partition, with only the fields that every release writes. Returns its manifest's path."""
    entries = []
    for number, records in enumerate(segments):
        key = f"b/topics/{topic}/partition=0/segment-{number:06}.bin{SUFFIXES[codec]}"
        (root / key).parent.mkdir(parents=True, exist_ok=True)
        (root / key).write_bytes(encode(records, codec))
        (start, first_time, *_), (end, last_time, *_) = records[0], records[-1]
        extent = {"start_offset": start, "end_offset": end, "start_timestamp": first_time, "end_timestamp": last_time}
        entries.append({"key": key, "record_count": len(records), **extent})
    topics = [{"name": topic, "partitions": [{"partition_id": 0, "segments": entries}]}]
    manifest = root / "b" / "manifest.json"
    manifest.write_text(json.dumps({"backup_id": "b", "created_at": 1, "topics": topics}))
    return manifest
