"""The deterministic simulation: the real engine and types, with a simulated clock, cloud and ledger store."""
