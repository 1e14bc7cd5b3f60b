"""The `fdb` command. Only argparse is imported before a command runs, so that help is instant."""
