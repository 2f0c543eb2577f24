from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import psycopg2
import pytest

from pagemill.errors import PagemillError, UsageError
from pagemill.store.export.postgres import upsert
from tests.support.benches import pagemill
from tests.support.exports import PROPERTIES, TEXT, Products
from tests.support.postgres import PASSWORD, running_postgres
from tests.support.stores import partition_key

pytestmark = pytest.mark.scale_out


@pytest.fixture(scope="module")
def url():
    with running_postgres() as url:
        yield url


@pytest.fixture
def sql(url):
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        connection.autocommit = True

        def run(query):
            cursor.execute(query)
            return cursor.fetchall() if cursor.description else None

        run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        yield run


@pytest.fixture
def products(tmp_path):
    products = Products(tmp_path)
    products.write("a", {"_id": "1", "name": "one"}, {"_id": "2", "name": "two"}, {"_id": "2", "_index": 1})
    products.write("b", {"_id": "3", "name": "three"})
    return products


def test_chosen_columns_and_decimals(tmp_path, url, sql):
    amount = {"title": "Price", "anyOf": [{"type": "number"}, {"type": "string"}]}
    products = Products(tmp_path, {"name": TEXT, "price": amount}, title="Product")
    products.write("a", {"_id": "1", "name": "one", "price": Decimal("12345678901234567.89")})
    assert pagemill("export", "products", "--to", url, "--columns", "price", cwd=tmp_path).returncode == 0
    assert [row[:-2] for row in sql("SELECT * FROM products")] == [("1", 0, Decimal("12345678901234567.89"))]


def test_values_keep_their_types(tmp_path, url, sql):
    products, text = Products(tmp_path), "a\tb\\N\r\n'; DROP TABLE products; -- 灯 %s"
    row = {"name": text, "price": -0.1, "stock": 2**62, "sold": False, "day": date(2024, 2, 29)}
    row |= {"_fetched_at": datetime(2026, 1, 2, 3, 4, 5, 6, tzinfo=UTC), "offers": [{"shop": text}]}
    products.write("a", {"_id": "1"} | row, {"_id": "2", "name": "a\0b", "offers": [{"shop": "\0"}]})
    upsert(products.source(), url)
    first, second = sql(f"SELECT {', '.join(row)} FROM products ORDER BY _id")
    assert first == tuple(row.values())
    assert second == ("a\ufffdb", None, None, None, None, None, [{"shop": "\ufffd"}])
    assert sql("SELECT pg_typeof(offers)::text FROM products LIMIT 1") == [("jsonb",)]


def test_only_changed_partitions_are_written(products, url, sql):
    assert upsert(products.source(), url).rows == 4
    versions = sql("SELECT xmin::text FROM products WHERE _id = '3'")
    again = upsert(products.source(), url)
    assert (again.rows, again.unchanged) == (0, 2)

    sql("ALTER TABLE products ADD note text; UPDATE products SET note = 'mine' WHERE _id = '1'")
    products.write("a", {"_id": "1", "name": "new"}, {"_id": "2", "name": "two"})
    products.write("c", {"_id": "4", "name": "four"})
    done = upsert(products.source(), url)
    assert (done.rows, done.deleted, done.partitions, done.unchanged) == (3, 1, 2, 1)
    rows = sql("SELECT name, note FROM products ORDER BY _id")
    assert rows == [("new", "mine"), ("two", None), ("three", None), ("four", None)]
    assert sql("SELECT xmin::text FROM products WHERE _id = '3'") == versions


def test_rows_leave_with_their_partition_unless_they_moved(products, url, sql):
    upsert(products.source(), url)
    products.store.files.remove(products.store.file("records", partition_key("a")))
    products.write("b")
    products.write("c", {"_id": "1", "name": "moved"})
    upsert(products.source(), url)
    assert sql("SELECT name FROM products") == [("moved",)]


@pytest.mark.parametrize("loss", ["DROP TABLE products", "TRUNCATE products", "DELETE FROM products WHERE _id = '1'"])
def test_lost_rows_come_back(products, url, sql, loss):
    upsert(products.source(), url)
    sql(loss)
    upsert(products.source(), url)
    assert sql("SELECT count(*) FROM products") == [(4,)]


def test_a_new_generation(products, tmp_path, url, sql):
    def regenerate(properties, row):
        products.store.files.remove(products.store.place("records"))
        (changed := Products(tmp_path, properties)).write("a", {"_id": "1"} | row)
        return changed.source()

    upsert(products.source(), url)
    upsert(regenerate({"title": TEXT}, {"title": "added"}), url)
    assert sql("SELECT name, title FROM products") == [(None, "added")]
    retyped = regenerate(PROPERTIES | {"price": TEXT}, {"price": "free"})
    with pytest.raises(UsageError, match=r"price .*--replace"):
        upsert(retyped, url)
    assert sql("SELECT title FROM products") == [("added",)]
    upsert(retyped, url, replace=True)
    assert sql("SELECT price FROM products") == [("free",)]


def test_awkward_names(tmp_path, url, sql):
    names = ['say "%s" {}; --', "xmin", "xmin_", "select", "é" * 40 + "a", "é" * 40 + "b"]
    products = Products(tmp_path, dict.fromkeys(names, TEXT))
    products.write("a", {"_id": "1"} | {name: name for name in names})
    upsert(products.source(), url, 'public.My "%s" table')
    [row] = sql('SELECT * FROM "My ""%s"" table"')
    assert list(row[-8:-2]) == names


def test_a_table_that_is_not_this_export_is_never_touched(products, url, sql):
    sql("CREATE TABLE products AS SELECT 1 AS mine")
    upsert(products.source("review"), url, "other")
    for name in ("products", "other"):
        with pytest.raises(UsageError, match="--pg-table"):
            upsert(products.source(), url, name, replace=True)
    assert sql("SELECT * FROM products") == [(1,)]


def test_a_table_with_no_key(products, url, sql):
    for reason in ("first", "second"):
        products.write("a", *[{"id": "1", "reason": reason}] * 2, table="review")
        upsert(products.source("review"), url)
    assert sql("SELECT reason FROM products_review") == [("second",)] * 2


def test_two_exports_at_once(products, url, sql):
    with ThreadPoolExecutor() as threads:
        assert sorted(threads.map(lambda _: upsert(products.source(), url).rows, range(2))) == [0, 4]


def test_the_password_is_never_shown(products, tmp_path, url, sql):
    done = pagemill("export", "products", "--to", url.replace("://", "+psycopg2://"), cwd=tmp_path)
    assert done.returncode == 0 and "wrote 4 rows" in done.stdout and PASSWORD not in done.stdout + done.stderr
    with pytest.raises(PagemillError, match="password authentication failed") as raised:
        upsert(products.source(), url.replace(PASSWORD, "hunter2"))
    assert "hunter2" not in str(raised.value)
