"""The API server's client: the connection, requests, watches, and bounds on all that it sends."""
