"""A ledger's Secrets: reading, writing and finding them, and protecting the credentials that they name."""
