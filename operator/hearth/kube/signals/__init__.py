"""Takes signals over HTTP, and passes them to the active replica."""
