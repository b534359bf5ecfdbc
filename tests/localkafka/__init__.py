"""Real Apache Kafka and S3 servers on loopback, for the tests and the demo. Needs only Python."""
