"""Load balancers and all that hangs from them."""
