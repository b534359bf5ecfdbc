"""kafka_user and kafka_user_info. A `CredentialEntry` is what the task asks for, and a `UserChange` a step to it."""
