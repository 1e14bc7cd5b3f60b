"""Dataset and metric cards, installed as `fdb_datasets.cards`."""
