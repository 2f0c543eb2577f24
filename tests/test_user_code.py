from pagemill.user_code import load


def test_two_projects_in_one_process_each_import_their_own_neighbour(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "shop_kinds.py").write_text(f"class Kind:\n    name = {name!r}\n")
        (tmp_path / name / "shop_steps.py").write_text("from shop_kinds import Kind\n")
    for name in ("first", "second", "first"):
        kind = load("shop_kinds.py:Kind", tmp_path / name)
        assert (kind.name, load("shop_steps.py:Kind", tmp_path / name)) == (name, kind)
