"""Templates from the artifacts of Flux's GitRepository, OCIRepository and Bucket."""
