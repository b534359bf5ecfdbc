"""Codecs and records, against kafka-python's own encoder and decoder."""

from __future__ import annotations

import contextlib
import random

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._batches import codecs
from ansible_collections.failsafe.kafka.plugins.module_utils._batches.records import (
    HEADER_SIZE,
    Record,
    build_batch,
    decode_records,
)
from ansible_collections.failsafe.kafka.plugins.module_utils._errors import StorageError
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

COMPRESSING = [codecs.GZIP, codecs.SNAPPY, codecs.LZ4, codecs.ZSTD]
# kafka-python needs another library for snappy, which the tests on a broker cover.
SHARED_CODECS = [codecs.NONE, codecs.GZIP, codecs.LZ4, codecs.ZSTD]

fields = st.none() | st.binary(max_size=20) | st.just(b"x" * 9000)
headers = st.lists(st.tuples(st.text("abc", max_size=2).map(str.encode), fields), max_size=3).map(tuple)
rows = st.lists(st.tuples(st.integers(1, 300), st.integers(0, 2**45), fields, fields, headers), min_size=1, max_size=8)
quick = settings(max_examples=60, derandomize=True, deadline=None)


def records_of(drawn):
    offset, records = 0, []
    for step, *rest in drawn:
        records.append(Record(offset, *rest))
        offset += step
    return records


@quick
@given(rows, st.sampled_from(SHARED_CODECS))
def test_another_decoder_reads_what_we_build(drawn, codec):
    records = [record._replace(offset=record.offset + 77) for record in records_of(drawn)]
    batch = DefaultRecordBatch(build_batch(records, codec))
    assert batch.validate_crc()
    assert batch.max_timestamp == max(record.timestamp for record in records)
    assert [
        Record(each.offset, each.timestamp, each.key, each.value, tuple((k.encode(), v) for k, v in each.headers))
        for each in batch
    ] == records


@quick
@given(rows, st.sampled_from(SHARED_CODECS))
def test_we_read_what_another_encoder_builds(drawn, codec):
    records = records_of(drawn)
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 1 << 30)
    for record in records:
        named = [(name.decode(), value) for name, value in record.headers]
        builder.append(record.offset, record.timestamp, record.key, record.value, named)
    assert decode_records(builder.build()) == records


def test_log_append_time_gives_every_record_the_brokers_stamp():
    batch = bytearray(build_batch([Record(0, 5, None, b"a"), Record(1, 9, None, b"b")]))
    batch[22] |= 0x08
    assert [record.timestamp for record in decode_records(batch)] == [9, 9]


@pytest.mark.parametrize("codec", COMPRESSING)
@pytest.mark.parametrize("size", [0, 1, 70_000, 3_000_000])
def test_a_codec_gives_back_what_it_took(codec, size):
    data = (random.Random(size).randbytes(5000) * (size // 5000 + 1))[:size]
    assert codecs.decompress(codec, codecs.compress(codec, data)) == data


@pytest.mark.parametrize("codec", COMPRESSING)
def test_a_bomb_is_refused_at_the_limit(codec):
    with pytest.raises(StorageError, match="beyond the limit of 100,000 bytes"):
        codecs.decompress(codec, codecs.compress(codec, bytes(5_000_000)), limit=100_000)


@pytest.mark.parametrize("codec", [codecs.NONE, *COMPRESSING])
def test_damage_is_a_storage_error_and_nothing_else(codec):
    chance = random.Random(codec)
    good = build_batch([Record(n, n, b"k", chance.randbytes(30), ((b"h", None),)) for n in range(20)], codec)
    for cut in range(len(good) - 10):
        with pytest.raises(StorageError):
            decode_records(good[:cut])
    for _round in range(500):
        batch = bytearray(good)
        batch[chance.randrange(HEADER_SIZE - 40, len(batch))] = chance.randrange(256)
        with contextlib.suppress(StorageError):
            assert len(decode_records(batch)) in (0, 20)


def test_lz4_frames_end_to_end_are_one_body():
    frames = b"".join(codecs.compress(codecs.LZ4, part) for part in (b"first", b"second"))
    assert codecs.decompress(codecs.LZ4, frames) == b"firstsecond"
