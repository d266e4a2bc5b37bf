"""A tenant's credentials, and the addresses that they may lead the operator to."""
