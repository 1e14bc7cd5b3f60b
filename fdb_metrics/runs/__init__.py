"""Playing a benchmark to an agent, and reading folders of outputs."""
