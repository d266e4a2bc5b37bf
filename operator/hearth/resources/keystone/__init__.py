"""The types of Keystone. Making any of them needs an admin."""
