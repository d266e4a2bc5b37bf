"""What every part handles: values and their conversions, errors with their places, and limits on size."""
