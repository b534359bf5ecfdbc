"""Who may log in and how much they may use: a package each for SCRAM users, quotas and delegation tokens."""
