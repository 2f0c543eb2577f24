"""Prices by brand, failures by cause and a list as rows, with Polars.

The columns are those of examples/web-products. There: python ../queries/with_polars.py [store/products]
"""

import sys

import polars as pl

dataset = sys.argv[1] if len(sys.argv) > 1 else "store/products"
records = pl.scan_parquet(f"{dataset}/records/*.parquet")
extractions = pl.scan_parquet(f"{dataset}/extractions/*.parquet")

prices = records.group_by("brand", "currency").agg(products=pl.len(), price=pl.median("price")).collect()
failures = extractions.filter(pl.col("status") != "valid").group_by("status").len("pages").collect()
features = records.select("_url", feature="features").explode("feature").drop_nulls("feature").collect()

print(prices, failures, features, sep="\n")
