"""Records, their states, goals and reports. It imports nothing else of the engine."""
