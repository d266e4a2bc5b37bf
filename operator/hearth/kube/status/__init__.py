"""What users are told: a Stack's status and its events."""
