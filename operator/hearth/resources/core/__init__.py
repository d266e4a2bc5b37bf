"""The type API: what a type declares, the steps that it has, and what it is given and may raise."""
