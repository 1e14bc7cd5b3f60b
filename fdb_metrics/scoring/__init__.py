"""From cases to a result: the one path that the command line and the `evaluate` modules both take."""
