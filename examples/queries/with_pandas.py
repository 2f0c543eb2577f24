"""Prices by brand, failures by cause and a list as rows, with pandas.

The columns are those of examples/web-products. There: python ../queries/with_pandas.py [store/products]
"""

import sys

import pandas as pd

dataset = sys.argv[1] if len(sys.argv) > 1 else "store/products"
records = pd.read_parquet(f"{dataset}/records")
extractions = pd.read_parquet(f"{dataset}/extractions", columns=["status"])

prices = records.groupby(["brand", "currency"], dropna=False).price.agg(products="size", price="median").reset_index()
failures = extractions.query("status != 'valid'").value_counts("status").reset_index(name="pages")
features = records[["_url", "features"]].explode("features").dropna(subset="features")

print(prices, failures, features, sep="\n")
