"""A Dask cluster as the place where engines are built. Only orders and digests go through the scheduler."""
