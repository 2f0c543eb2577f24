"""Pagemill's assets among your own. In a project with the dataset `products`: dagster dev -f definitions.py"""

import dagster as dg

from pagemill.pipelines.definitions import build_defs
from pagemill.resources.store import StoreResource
from pagemill.resources.vllm import VllmResource
from pagemill.tables.sql import connect


@dg.asset(deps=[dg.AssetKey(["products", "records"])])
def catalogue_summary(store: StoreResource, vllm: VllmResource) -> dg.MaterializeResult:
    """Reads Pagemill's table, and asks the model that Pagemill has loaded, within the same limit."""
    with connect(store.project) as connection:
        names = [name for (name,) in connection.sql("SELECT name FROM products.records ORDER BY 1 LIMIT 50").fetchall()]
    question = "In one sentence, what does a shop with these products sell?\n" + "\n".join(names)
    with vllm.client("main") as client:
        reply = client.chat.completions.create(model="main", messages=[{"role": "user", "content": question}])
    return dg.MaterializeResult(metadata={"products": len(names), "summary": reply.choices[0].message.content})


defs = dg.Definitions.merge(build_defs(), dg.Definitions(assets=[catalogue_summary]))
