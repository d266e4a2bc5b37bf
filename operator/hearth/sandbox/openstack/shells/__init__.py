"""The two ways to reach the simulated cloud: a function call, and HTTP on loopback."""
