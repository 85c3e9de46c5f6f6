"""A package, so that pytest stops the cluster before it goes on to the next suite."""
