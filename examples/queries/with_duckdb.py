"""Prices by brand, failures by cause and a list as rows, with DuckDB alone.

The columns are those of examples/web-products. There: python ../queries/with_duckdb.py [store/products]
"""

import sys

import duckdb

dataset = sys.argv[1] if len(sys.argv) > 1 else "store/products"
records = duckdb.read_parquet(f"{dataset}/records/*.parquet")
extractions = duckdb.read_parquet(f"{dataset}/extractions/*.parquet")

prices = duckdb.sql("SELECT brand, currency, count(*) AS products, median(price) AS price FROM records GROUP BY ALL")
failures = duckdb.sql("SELECT status, count(*) AS pages FROM extractions WHERE status <> 'valid' GROUP BY ALL")
features = duckdb.sql("SELECT _url, unnest(features) AS feature FROM records")

print(prices, failures, features, sep="\n")
