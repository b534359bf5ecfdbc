"""What survives a kill, kept in a small compacted topic.

`Journal` holds the entries, `Claims` keep two runs off one topic, and a `BorrowedConfig` says what to put back.
"""
