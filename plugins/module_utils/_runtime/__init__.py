"""What a running task needs besides Kafka: `Cancellation`, `Progress`, threads and `Backoff`."""
