"""kafka_delegation_token and its info module. A `TokenEntry` is what is asked for, and a `TokenChange` a step to it."""
