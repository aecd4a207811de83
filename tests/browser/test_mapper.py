"""The Schema Mapper, as people use it."""

import json
import re
import shlex
import signal

import pytest
from gestures import MARKUP, click, clipboard, control, enter, overflowing, press, type_into
from playwright.sync_api import expect


def open_collection(page, name):
    click(page.get_by_title(name, exact=True))
    expect(page.locator("#fields h2")).to_have_text(name)


def save(page):
    press(page, "Save mapping")
    expect(page.get_by_role("status")).to_contain_text("mapping.toml: saved")


def row(page, path):
    return page.locator(f'tbody[data-path="{path}"]')


def copied_command(page):
    press(page, "Save and copy command")
    expect(page.get_by_role("button", name="Copied", exact=True)).to_be_visible()
    return shlex.split(clipboard(page))[1:]


def test_convert_gives_the_ddl_that_the_page_showed(page, open_mapper, unbson, sample, tmp_path):
    open_mapper(sample)
    page.get_by_label("Target").select_option("postgres")
    open_collection(page, "shop.orders")
    enter(page, "Column of placedAt", "ordered_at")
    control(page, "Type of number").select_option("int64")
    control(page, "Layout of shipping").select_option("table")
    enter(page, "Table of items", "order_lines")
    enter(page, "Length of status", "20")
    click(control(page, "NOT NULL of status"))
    click(control(page, "Keep the values of total"))
    click(control(page, "SQL type of items[].qty"))
    page.keyboard.type("SMALLINT\n")

    ddl = page.locator("#ddl pre")
    wanted = ['"ordered_at" TIMESTAMPTZ', '"number" BIGINT', '"product_name" TEXT', '"order_lines"', '"qty" SMALLINT']
    for text in [*wanted, '"orders_shipping"', '"status" VARCHAR(20) NOT NULL']:
        expect(ddl).to_contain_text(text)
    expect(ddl).not_to_contain_text('"total"')
    expect(page.locator("#rows thead")).to_contain_text("product_name")
    expect(page.locator("#diagram .node.current")).to_contain_text("order_lines")

    click(page.locator("#ddl").get_by_role("button", name="All"))
    with page.expect_download() as download:
        press(page, "Export DDL")
    unbson(*copied_command(page))
    written = (tmp_path / "out/postgres/schema.sql").read_text()
    assert ddl.text_content() == written == download.value.path().read_text()


def test_a_better_type_is_one_click_away(page, open_mapper, tmp_path):
    (tmp_path / "t.json").write_text('{"_id": 1, "total": 12} {"_id": 2, "total": 3} {"_id": 3, "total": "$1,005.59"}')
    open_mapper("t.json")
    expect(page.locator("#ddl pre")).to_contain_text('"total_text" VARCHAR')
    click(control(page, "Use the better type of total"))
    expect(page.locator("#ddl pre")).to_contain_text('"total" DECIMAL(18,2)')
    expect(page.locator("#rows tbody")).to_contain_text("1005.59")


def test_a_contradiction_shows_at_its_field_until_it_is_undone(page, open_mapper, sample):
    open_mapper(sample)
    click(control(page, "NOT NULL of parent"))
    expect(row(page, "parent").get_by_role("alert")).to_contain_text("no value in 2 of 8 rows")
    expect(page.get_by_role("status")).to_contain_text("1 error")
    press(page, "Undo")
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


def test_markup_stays_text(page, open_mapper, open_report, tmp_path):
    (tmp_path / "t.json").write_text(json.dumps({"_id": 1, MARKUP: MARKUP, MARKUP + "s": [{MARKUP: 1}]}))
    arguments = ["t.json", "--collection", MARKUP, "--case", "preserve"]
    open_mapper(*arguments)
    for part in ["nav", "#fields th[scope=row]", "#fields td.samples", "#rows tbody", "#ddl"]:
        expect(page.locator(part).filter(has_text=MARKUP).first).to_be_visible()
    expect(page.locator("#diagram")).to_contain_text(MARKUP)
    expect(page.locator("img, #injected")).to_have_count(0)

    open_report(*arguments)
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


def test_a_click_counts_while_a_name_is_being_committed(page, open_mapper, sample, tmp_path):
    open_mapper(sample)
    open_collection(page, "shop.customers")
    type_into(page, "Table of the collection", "people")
    click(page.get_by_label("Keep the values of email"))
    save(page)
    saved = (tmp_path / "mapping.toml").read_text()
    assert 'table = "people"' in saved and "\nemail = { drop = true }" in saved


def test_the_copied_command_applies_what_the_page_shows(page, open_mapper, unbson, sample, tmp_path):
    open_mapper(sample)
    open_collection(page, "shop.customers")
    save(page)
    click(control(page, "Keep the values of email"))
    unbson(*copied_command(page))
    assert '"email"' not in (tmp_path / "out/duckdb/schema.sql").read_text().split('"customers"')[1].split(";")[0]


def test_a_files_comments_stay(page, open_mapper, sample, tmp_path):
    original = "# Ours.\n[collections.customers.fields]\n# Private.\nemail.drop = true # Always.\n"
    (tmp_path / "mapping.toml").write_text(original)
    open_mapper(sample)
    open_collection(page, "shop.customers")
    for _ in range(2):
        click(control(page, "Keep the values of email"))
    enter(page, "Column of name", "title")
    save(page)
    assert (tmp_path / "mapping.toml").read_text() == original + 'name = { column = "title" }\n'


def test_unsaved_edits_survive_the_tab_and_the_server(page, open_mapper, sample, tmp_path):
    def warns():
        return page.evaluate("!dispatchEvent(new Event('beforeunload', { cancelable: true }))")

    server = open_mapper(sample)
    enter(page, "Column of name", "title")
    save(page)
    assert not warns()
    enter(page, "Column of parent", "above")
    expect(page.get_by_role("status")).to_have_text("mapping.toml: not saved")
    assert warns()
    server.send_signal(signal.SIGINT)
    assert "is in mapping.unsaved-1.toml" in server.stderr.read()
    assert "above" in (tmp_path / "mapping.unsaved-1.toml").read_text()
    expect(page.get_by_role("status")).to_contain_text("unbson has stopped")

    server = open_mapper(sample)
    expect(control(page, "Column of name")).to_have_value("title")
    assert "Going on with mapping.toml" in server.stderr.readline()
    assert "mapping.unsaved-1.toml" in server.stderr.readline()


@pytest.mark.parametrize("label", ["Layout of shipping", "Nested values", "Type of number"])
def test_arrowing_through_a_list_and_back_changes_nothing(page, open_mapper, sample, tmp_path, label):
    choices = '"shipping.carrier" = { column = "by" }\nnumber = { type = "string", length = 9 }\nitems.table = "lines"\n'
    (tmp_path / "mapping.toml").write_text(f"[collections.orders.fields]\n{choices}")
    open_mapper(sample)
    open_collection(page, "shop.orders")
    choice = page.get_by_role("combobox", name=label)
    start, last = choice.evaluate("(list) => [list.selectedIndex, list.length - 1]")
    choice.focus()
    for key in ["ArrowDown"] * (last - start + 1) + ["ArrowUp"] * (last - start):
        page.keyboard.press(key)
        page.wait_for_selector("body[aria-busy=false]")
        expect(choice).to_be_focused()
    expect(page.get_by_role("status")).to_have_text("mapping.toml: saved")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()


def test_a_choice_that_an_edit_takes_out_is_named(page, open_mapper, sample):
    open_mapper(sample)
    open_collection(page, "shop.orders")
    enter(page, "Column of shipping.carrier", "by")
    control(page, "Layout of shipping").select_option("json")
    expect(page.locator(".banners")).to_contain_text("shop.orders: shipping.carrier (column)")
    press(page, "Bring them back")
    expect(control(page, "Column of shipping.carrier")).to_have_value("by")


def test_saved_is_said_only_when_it_is_true(page, open_mapper, sample, tmp_path):
    status = page.get_by_role("status")
    server = open_mapper(sample)
    save(page)
    type_into(page, "Column of parent", "name")
    expect(status).to_have_text("mapping.toml: not saved")
    press(page, "Save and copy command")
    expect(page.get_by_role("button", name="Not copied")).to_be_visible()
    expect(status).to_have_text("mapping.toml: the last step was refused")
    expect(row(page, "parent").get_by_role("alert")).to_contain_text("already a column")

    (tmp_path / "mapping.toml").write_text('[collections.categories.fields]\nname.column = "title"\n')
    expect(status).to_have_text("mapping.toml: changed by another program")
    press(page, "Load it")
    expect(control(page, "Column of name")).to_have_value("title")
    expect(status).to_have_text("mapping.toml: saved")
    server.terminate()
    expect(status).to_have_text("mapping.toml: unbson has stopped")


def test_a_written_choice_that_does_not_apply_stays_until_it_is_taken_out(page, open_mapper, sample, tmp_path):
    (tmp_path / "mapping.toml").write_text("[collections.orders.fields]\nnumber = { length = 9 }\n")
    open_mapper(sample)
    enter(page, "Column of name", "title")
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("line 2: in shop.orders, length does not apply to number")
    assert "length" in (tmp_path / "mapping.toml").read_text()
    press(page, "Take out all choices that do not apply")
    save(page)
    expect(page.get_by_role("status")).to_have_text("mapping.toml: saved")
    assert "length" not in (tmp_path / "mapping.toml").read_text()


def test_an_edit_changes_one_database_and_an_exception_to_a_drop_shows(page, open_mapper, sample, tmp_path):
    for database in ["east", "west"]:
        (tmp_path / "dump" / database).mkdir(parents=True)
        (tmp_path / "dump" / database / "customers.bson").write_bytes((sample / "shop/customers.bson").read_bytes())
    (tmp_path / "mapping.toml").write_text("[collections.customers.fields]\nemail = { drop = true }\n")
    open_mapper("dump")
    expect(row(page, "email")).to_contain_text("The entry customers has email = { drop = true }")
    enter(page, "Column of name", "title")
    click(control(page, "Keep the values of email"))
    expect(row(page, "email").locator(".warning")).to_contain_text("as an exception to email = { drop = true }")
    open_collection(page, "west.customers")
    expect(control(page, "Column of name")).to_have_value("name")
    expect(control(page, "Keep the values of email")).not_to_be_checked()


def test_a_search_looks_through_all_collections(page, open_mapper, sample):
    open_mapper(sample)
    type_into(page, "Find a field  /", "carrier")
    expect(page.locator("#fields .found")).to_contain_text("No field of this collection matches")
    press(page, "shop.orders (1)")
    expect(page.locator("#fields tbody")).to_have_count(1)
    expect(row(page, "shipping.carrier")).to_be_visible()
    type_into(page, "Find a field  /", "orders.customer_id")
    expect(page.locator("#fields tbody th")).to_have_text(["customerId"])
    type_into(page, "Find a field  /", "nothing")
    expect(page.locator("#fields .empty")).to_contain_text("No field of any collection matches")


@pytest.mark.parametrize("width", [390, 1000, 1280, 1700])
def test_the_page_fits_the_window(page, open_mapper, sample, width):
    page.set_viewport_size({"width": width, "height": 800})
    open_mapper(sample)
    open_collection(page, "shop.orders")
    click(control(page, "NOT NULL of shipping.carrier"))
    expect(page.get_by_role("status")).to_contain_text("convert would fail")
    assert overflowing(page, "html, .status, .status .cut, main > .panel > header") == []
    for pane in ["#ddl", "#rows", "#diagram"]:
        assert page.locator(pane).bounding_box()["width"] > 250
    assert width < 1280 or page.locator("td.samples").first.bounding_box()["width"] > 180


def test_a_spelling_can_be_given(page, open_mapper, tmp_path):
    (tmp_path / "t.json").write_text('{"_id": 1, "born": "31.12.1999", "tags": ["a"], "re": [{"a": 1, "re": [{"a": 2}]}]}')
    open_mapper("t.json")
    expect(control(page, "Layout of re").locator(":checked")).to_have_text("Tree table (auto)")
    control(page, "Layout of tags").select_option(label="List column")
    control(page, "Type of born").select_option("day")
    expect(row(page, "born")).to_contain_text("does not convert")
    enter(page, "Spellings of born", "%d.%m.%Y")
    expect(page.locator("#rows tbody")).to_contain_text("1999-12-31")
    expect(page.locator("#ddl pre")).to_contain_text('"tags" VARCHAR[]')


def test_a_mask_shows_in_the_rows_and_then_in_the_report(page, open_mapper, unbson, tmp_path):
    (tmp_path / "t.json").write_text('{"home": {"email": "ida@example.com"}, "paid": true}\n' * 2)
    (tmp_path / "key").write_text("a key of sixteen letters")
    open_mapper("t.json", "--mask-key-file", "key")
    control(page, "Mask of paid").select_option("hash")
    expect(page.get_by_role("alert")).to_contain_text("cannot take")
    press(page, "Undo")
    control(page, "Mask of home").select_option("hash")
    control(page, "Layout of home").select_option("table")
    expect(control(page, "Mask of home.email")).to_have_value("hash")
    click(control(page, "Column of home.email"))
    expect(page.locator("#rows tbody td").last).to_have_text(re.compile("^[0-9a-f]{20}$"))
    unbson(*copied_command(page))
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("#masks tbody tr")).to_have_text("thomereplaced with keyed tokens")
    expect(page.locator(".cards tr", has_text="home.email")).to_contain_text("masked with tokens")


def test_tenants_are_edited_as_one(page, open_mapper, unbson, tmp_path):
    for tenant in ["t_a", "t_b"]:
        (tmp_path / "dump" / tenant).mkdir(parents=True)
        (tmp_path / "dump" / tenant / "users.json").write_text('{"_id": 1, "login": "ida", "pin": 1}{"_id": 2, "login": "x"}')
    (tmp_path / "mapping.toml").write_text('[collections."t_*.users".fields]\npin.drop = true')
    open_mapper("dump", "--union", "t_*", "--where", "{_id: 1}")
    expect(page.locator("body > .message").first).to_be_visible()
    expect(row(page, "_database").get_by_role("checkbox")).to_have_count(0)
    expect(row(page, "pin")).to_contain_text("The entry t_*.users has")
    click(control(page, "Primary key of login"))
    click(control(page, "Primary key of _id"))
    unbson(*copied_command(page))
    expect(page.get_by_role("status")).to_have_text("mapping.toml: saved")
    assert page.locator("#ddl pre").text_content() == (tmp_path / "out/duckdb/schema.sql").read_text()
    table = json.loads((tmp_path / "out/manifest.json").read_text())["targets"]["duckdb"]["tables"][0]
    assert (table["key"], table["rows"]) == (["_database", "login"], 2)
