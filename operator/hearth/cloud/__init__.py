"""How Hearth calls OpenStack.

`wire` is the interface that a real and a simulated cloud both have. `client` and `collections` are what types
call. `services/` says how each service differs, `login/` reads credentials, and `http/` reaches a real cloud.
"""
