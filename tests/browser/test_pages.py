"""The Schema Mapper and the report, as people use them."""

import json
import shlex

from playwright.sync_api import expect

MARKUP = "<img src=x></script><b id=injected>"


def control(page, label):
    page.wait_for_selector("body[aria-busy=false]")
    return page.get_by_label(label, exact=True)


def enter(page, label, text):
    control(page, label).fill(text)
    page.keyboard.press("Enter")


def row(page, path):
    return page.locator(f'tbody[data-path="{path}"]')


def test_convert_gives_the_ddl_that_the_page_showed(page, open_mapper, unbson, sample, tmp_path):
    open_mapper(sample)
    page.get_by_label("Target").select_option("postgres")
    page.get_by_title("shop.orders").click()
    enter(page, "Column of placedAt", "ordered_at")
    control(page, "Type of number").select_option("int64")
    control(page, "Layout of shipping").select_option("table")
    enter(page, "Table of items", "order_lines")
    enter(page, "Length of status", "20")
    control(page, "NOT NULL of status").check()
    control(page, "Keep the values of total").uncheck()
    control(page, "Type of items[].qty").select_option(label="Another SQL type…")
    page.keyboard.type("SMALLINT\n")

    ddl = page.locator("#ddl pre")
    wanted = ['"ordered_at" TIMESTAMPTZ', '"number" BIGINT', '"product_name" TEXT', '"order_lines"', '"qty" SMALLINT']
    for text in [*wanted, '"orders_shipping"', '"status" VARCHAR(20) NOT NULL']:
        expect(ddl).to_contain_text(text)
    expect(ddl).not_to_contain_text('"total"')
    expect(page.locator("#rows thead")).to_contain_text("product_name")
    expect(page.locator("#diagram .node.current")).to_contain_text("order_lines")

    page.locator("#ddl").get_by_role("button", name="All").click()
    page.get_by_role("button", name="Save mapping").click()
    expect(page.get_by_role("status")).to_have_text("mapping.toml: saved")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export DDL").click()
    page.get_by_role("button", name="Copy command").click()
    unbson(*shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:])
    written = (tmp_path / "out/postgres/schema.sql").read_text()
    assert ddl.text_content() == written == download.value.path().read_text()


def test_a_better_type_is_one_click_away(page, open_mapper, tmp_path):
    (tmp_path / "t.json").write_text('{"_id": 1, "total": 12} {"_id": 2, "total": 3} {"_id": 3, "total": "$1,005.59"}')
    open_mapper("t.json")
    expect(page.locator("#ddl pre")).to_contain_text('"total_text" VARCHAR')
    control(page, "Use the better type of total").click()
    expect(page.locator("#ddl pre")).to_contain_text('"total" DECIMAL(18,2)')
    expect(page.locator("#rows tbody")).to_contain_text("1005.59")


def test_a_contradiction_shows_at_its_field_until_it_is_undone(page, open_mapper, sample):
    open_mapper(sample)
    control(page, "NOT NULL of parent").check()
    expect(row(page, "parent").get_by_role("alert")).to_contain_text("no value in 2 of 8 rows")
    expect(page.get_by_role("status")).to_contain_text("1 error")
    page.get_by_role("button", name="Undo").click()
    expect(control(page, "NOT NULL of parent")).not_to_be_checked()

    enter(page, "Column of parent", "name")
    expect(row(page, "parent").get_by_role("alert")).to_contain_text("name is already a column of categories")
    expect(control(page, "Column of parent")).to_have_value("parent")


def test_the_keyboard_is_enough(page, open_mapper, sample, tmp_path):
    open_mapper(sample)

    def tab_to(label):
        for _ in range(40):
            if page.evaluate("document.activeElement.ariaLabel") == label:
                return
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {label}")

    tab_to("Find a collection")
    page.keyboard.type("suppliers")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(row(page, "country")).to_be_visible()
    tab_to("Column of name")
    # The answer to the first rename comes while the second is being typed.
    for name in ["title", "land"]:
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(name, delay=20)
        page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowUp")
    expect(control(page, "Column of country")).to_be_focused()
    tab_to("NOT NULL of country")
    page.keyboard.press("Space")
    expect(page.locator("#ddl pre")).to_contain_text('"land" VARCHAR NOT NULL')
    page.keyboard.press("ControlOrMeta+z")
    page.keyboard.press("ControlOrMeta+s")
    expect(page.get_by_role("status")).to_have_text("mapping.toml: saved")
    assert 'name = { column = "title" }\ncountry = { column = "land" }\n' in (tmp_path / "mapping.toml").read_text()


def test_markup_stays_text(page, open_mapper, unbson, tmp_path):
    (tmp_path / "t.json").write_text(json.dumps({"_id": 1, MARKUP: MARKUP, MARKUP + "s": [{MARKUP: 1}]}))
    arguments = ["t.json", "--collection", MARKUP, "--case", "preserve"]
    open_mapper(*arguments)
    for part in ["nav", "#fields th[scope=row]", "#fields td.samples", "#rows tbody", "#ddl"]:
        expect(page.locator(part).filter(has_text=MARKUP).first).to_be_visible()
    expect(page.locator("#diagram")).to_contain_text(MARKUP)
    expect(page.locator("img, #injected")).to_have_count(0)

    unbson("convert", *arguments, "-o", "out")
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator(".cards h3").first).to_have_text(MARKUP)
    expect(page.locator("img, #injected")).to_have_count(0)


def test_every_one_of_many_fields_can_be_reached(page, open_mapper, tmp_path):
    (tmp_path / "wide.json").write_text(json.dumps({f"field{number}": number for number in range(2000)}))
    open_mapper("wide.json")
    row(page, "field39").scroll_into_view_if_needed()
    expect(row(page, "field79")).to_be_attached()
    page.keyboard.press("/")
    page.keyboard.type("field1999")
    enter(page, "Column of field1999", "last")
    expect(page.locator("#ddl .changed")).to_have_text('"last" INTEGER')


def test_the_report_draws_each_table_in_both_themes(page, unbson, sample, tmp_path):
    unbson("convert", sample, "-o", "out", "--target", "duckdb,mysql")
    plan = json.loads((tmp_path / "out/manifest.json").read_text())["targets"]["mysql"]
    tables, references = plan["tables"], plan["references"]
    page.goto((tmp_path / "out/report.html").as_uri())
    page.get_by_label("Target").select_option("mysql")
    expect(page.locator(".cards h3")).to_have_text([table["name"] for table in tables])
    expect(page.locator(".diagram .node")).to_have_count(len(tables))
    expect(page.locator(".diagram .reference")).to_have_count(len(references))
    expect(page.locator("#references tbody td:nth-child(5)")).to_have_text([str(one["orphans"]) for one in references])
    expect(page.locator("#load")).to_contain_text("mysql/load.sh")

    page.locator(".diagram .node").filter(has_text="wishlists").click()
    expect(page.locator(".cards :focus")).to_contain_text("DATETIME(3)")
    expect(page.locator(".cards :focus")).to_be_in_viewport()

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)
    page.get_by_label("Light or dark").click()
    expect(page.locator("body")).to_have_css("background-color", light)
