"""kafka_records and kafka_records_info: truncating topics, writing keyed records and reading records.

`Truncate` and `WriteRecords` are the two changes.
"""
