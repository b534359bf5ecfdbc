"""OSO Kafka Backup's archives, read as if they were ours. `OsoArchive` is the way in."""
