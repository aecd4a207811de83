"""The report, as people read it."""

import json
import subprocess

import duckdb
import pytest
from gestures import click, clipboard, overflowing
from playwright.sync_api import expect


def card(page, name):
    return page.locator(f'.cards [data-name="{name}"]')


def node(page, name):
    return page.locator(".diagram .node").filter(has=page.locator(f'.name:text-is("{name}")'))


def top_of(locator):
    return round(locator.bounding_box()["y"])


def test_it_draws_each_table_in_both_themes(page, open_report, sample, tmp_path):
    open_report(sample, "--target", "duckdb,mysql")
    plan = json.loads((tmp_path / "out/manifest.json").read_text())["targets"]["mysql"]
    tables, references = plan["tables"], plan["references"]
    page.get_by_label("Target").select_option("mysql")
    expect(page.locator(".cards h3")).to_have_text([table["name"] for table in tables])
    expect(page.locator(".diagram .node")).to_have_count(len(tables))
    expect(page.locator(".diagram .reference")).to_have_count(len(references))
    expect(page.locator("#references tbody td:nth-child(5)")).to_have_text([str(one["orphans"]) for one in references])
    expect(page.locator("#load")).to_contain_text("mysql/load.sh")

    click(node(page, "wishlists"))
    expect(page.locator(".cards :focus")).to_contain_text("DATETIME(3)")
    expect(page.locator(".cards :focus")).to_be_in_viewport()

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    click(page.get_by_label("Light or dark"))
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_it_names_all_that_was_left_out(page, open_report, sample, tmp_path):
    (tmp_path / "m.toml").write_text("[collections.customers.fields]\nemail.drop = true")
    open_report(sample, "--mapping", "m.toml", "--no-references")
    expect(page.locator("#skipped tr", has_text="shop.customers: email")).to_contain_text("the mapping drops it")
    expect(page.locator("#references")).to_contain_text("not looked for")


def test_it_names_a_tree_that_gets_no_view(page, open_report, tmp_path):
    nodes = [{"_id": number, "children": [[2 * number], [2 * number + 1]] if number < 15 else []} for number in range(1, 30)]
    (tmp_path / "nodes.json").write_text(json.dumps(nodes))
    open_report("nodes.json")
    expect(page.locator("#skipped")).to_contain_text("nodes: the view of its tree")


def test_the_join_of_each_child_table_runs_and_finds_all_its_rows(page, open_report, tmp_path):
    reply = {"to": ["a", "b"], "replies": [{"to": ["c"], "replies": []}]}
    posts = [{"_id": number, "replies": [reply, reply], "votes": {"2024": [1, 2]}} for number in range(3)]
    (tmp_path / "order.json").write_text(json.dumps(posts))
    open_report("order.json")
    database = duckdb.connect()
    for folder in (tmp_path / "out/parquet").iterdir():
        database.read_parquet(f"{folder}/*.parquet").create(folder.name)
    for name, rows in [("order_replies", 12), ("order_replies_to", 18), ("order_votes", 3)]:
        click(card(page, name).get_by_role("button", name="Copy join"))
        expect(card(page, name).get_by_role("button")).to_have_text("Copied")
        assert len(database.sql(clipboard(page)).fetchall()) == rows
    for words in ["at every depth", "the node's depth", "the number of the node above", "of its row in order"]:
        expect(card(page, "order_replies")).to_contain_text(words)
    assert "" not in page.locator(".cards tbody td:nth-child(3)").all_text_contents()


@pytest.mark.parametrize("width", [390, 1280])
def test_no_text_covers_another(page, open_report, tmp_path, width):
    long = "顧客の注文履歴と配送先の住所についての詳細な情報" * 2
    document = {"_id": 1, long: "a", "x" * 60: 1.5, "配送先": [{long: {"$date": "2024-01-01T00:00:00Z"}}]}
    (tmp_path / "注文.json").write_text(json.dumps(document))
    page.set_viewport_size({"width": width, "height": 700})
    open_report("注文.json", "--case", "preserve")
    assert overflowing(page, "html, .cards :is(th, td, header, footer)") == []
    assert page.locator(".cards code", has_text="TIMESTAMPTZ").bounding_box()["height"] < 20
    gaps = page.locator(".diagram :is(.type, .rows)").evaluate_all(
        "(all) => all.map((one) => one.getBoundingClientRect().left - one.previousSibling.getBoundingClientRect().right)"
    )
    assert gaps and min(gaps) > 0
    click(page.get_by_role("link", name="Skipped"))
    bar = page.locator(".bar").bounding_box()
    assert 0 <= top_of(page.locator("#skipped")) - bar["y"] - bar["height"] < 30


def test_dragging_the_diagram_by_a_table_only_moves_it(page, open_report, sample):
    open_report(sample)
    for _ in range(4):
        click(page.get_by_label("Zoom in"))
    table = node(page, "orders")
    table.hover()
    before = table.bounding_box()
    page.mouse.down()
    page.mouse.move(before["x"] + before["width"] / 2, before["y"] + before["height"] / 2 - 60, steps=6)
    page.mouse.up()
    assert 55 < before["y"] - table.bounding_box()["y"] < 65
    assert "#" not in page.url


def test_the_place_outlasts_a_change_of_target_and_back_returns(page, open_report, sample):
    open_report(sample, "--target", "duckdb,mysql")
    link = page.locator("#references a", has_text="customers").first
    link.scroll_into_view_if_needed()
    start = top_of(link)
    click(link)
    place = top_of(card(page, "customers"))
    page.get_by_label("Target").select_option("mysql")
    expect(card(page, "customers")).to_contain_text("DATETIME")
    assert abs(top_of(card(page, "customers")) - place) <= 1
    page.get_by_label("Target").select_option("duckdb")
    page.evaluate("history.back()")
    expect(link).to_be_in_viewport()
    assert abs(top_of(link) - start) <= 1


def test_a_table_that_many_refer_to_is_drawn_in_view(page, open_report, tmp_path):
    (tmp_path / "in").mkdir()
    ids = [{"$oid": f"{number:024x}"} for number in range(1, 9)]
    (tmp_path / "in/users.json").write_text(json.dumps([{"_id": one} for one in ids]))
    for number in range(80):
        (tmp_path / f"in/t{number}.json").write_text(json.dumps([{"userId": one} for one in ids]))
    open_report("in")
    expect(node(page, "users")).to_be_in_viewport()
    page.get_by_label("What the diagram shows").select_option(label="t3")
    page.get_by_label("What the diagram shows").select_option(label="users")
    expect(node(page, "users")).to_be_in_viewport()


def test_the_search_takes_qualified_names(page, open_report, sample):
    open_report(sample)
    search = page.get_by_label("Find a table or column")
    search.fill("shop.orders")
    expect(page.locator(".cards h3").first).to_have_text("orders")
    search.fill("orders.customer_id")
    expect(page.locator(".cards h3")).to_have_text(["orders"])
    expect(page.locator(".cards .found th code")).to_have_text(["customer_id"])
    search.fill("nothing")
    expect(page.get_by_role("status")).to_contain_text("No table or column matches")


def test_it_tells_of_tenants_changes_and_problems(page, unbson, tmp_path):
    def write(night, tenant, collection, documents):
        (tmp_path / night / tenant).mkdir(parents=True, exist_ok=True)
        (tmp_path / night / tenant / f"{collection}.json").write_text(json.dumps(documents))

    users = [{"_id": {"$oid": f"{number:024x}"}} for number in range(1, 5)]
    orders = [{"_id": number, "userId": user["_id"], "tags": ["a"]} for number, user in enumerate(users)]
    for tenant in ["t_a", "t_b"]:
        write("monday", tenant, "orders", orders)
        write("monday", tenant, "gone", [{"_id": 1}])
        write("tuesday", tenant, "orders", [{**orders[0], "tags": ["b"]}, orders[1]])
        for night in ["monday", "tuesday"]:
            write(night, tenant, "users", users)
    unbson("convert", "monday", "-o", "first", "--union", "t_*", "--track")
    with pytest.raises(subprocess.CalledProcessError, match="exit status 3"):
        unbson("convert", "tuesday", "-o", "out", "--since", "first")
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("#changes tr", has_text="t.orders").locator(".number")).to_have_text(["0", "2", "4"])
    expect(page.locator("#attention tr", has_text="t.gone").first).to_contain_text("problem")
    expect(page.locator("#references tbody")).to_contain_text("t.orders.user_idt.users._id of the same database")
    expect(card(page, "t.orders")).to_contain_text("joined from the databases t_*")
    expect(card(page, "t.orders_tags")).to_contain_text('c."_database" = p."_database" AND c."orders_id" = p."_id"')
