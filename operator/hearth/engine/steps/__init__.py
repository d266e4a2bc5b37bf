"""What is done to one record: create, update, adopt or remove it, always behind the ownership gate."""
