"""kafka_quorum_voter. A `VoterEntry` is what the task asks for, and a `VoterChange` a step to it."""
