"""A tenant's credentials, and the addresses that they may lead the operator to.

`clouds_file` reads an entry, `screen` keeps what is on its lists, and `credentials` has openstacksdk's loader
make that out, as an `auth`, `routes` and `tls`. `lockout` spares a refused password's account. `guard` judges
addresses, with `cluster` and `proxy`.
"""
