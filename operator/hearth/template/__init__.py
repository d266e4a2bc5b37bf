"""Heat's template language. Pure: no cloud, no cluster, no clock."""
