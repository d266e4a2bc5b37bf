"""The ledger in memory, and its stored form: chunks, their bytes, and the formats of earlier releases."""
