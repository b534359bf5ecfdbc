"""kafka_transaction and kafka_transaction_info: open and hanging transactions.

`FenceProducer` and `AbortHanging` are the two changes.
"""
