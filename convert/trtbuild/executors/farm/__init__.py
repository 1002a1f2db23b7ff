"""A Dask cluster as the place where engines are built. Only requests and digests go through the scheduler."""
