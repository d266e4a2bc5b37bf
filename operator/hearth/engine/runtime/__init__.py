"""The small parts that plans and steps are given: tasks, retries, waits, the login and a type's context."""
