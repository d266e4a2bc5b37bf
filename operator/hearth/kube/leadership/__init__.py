"""Which replica acts on a Stack: the Lease, its election, and shards."""
