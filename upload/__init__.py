"""The place for export and publishing code, installed as `fdb_datasets.upload`."""
