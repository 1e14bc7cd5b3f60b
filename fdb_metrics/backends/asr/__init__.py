"""Speech recognisers with word times."""
