"""Parquet export and publishing to the Hub, installed as `fdb_datasets.upload`."""
