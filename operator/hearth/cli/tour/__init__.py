"""What `hearth demo` does and says."""
