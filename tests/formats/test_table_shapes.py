import pytest

from citewell.ingest.formats.table_shapes import as_labelled_values, with_groups_in_rows


def rows(text):
    return [row.split("|") for row in text.split(";")]


@pytest.mark.parametrize(
    ("table", "items"),
    [
        ("Steward|Ana Ruiz;Deputy|Bo Lind", ["- Steward: Ana Ruiz", "- Deputy: Bo Lind"]),
        ("Seats|40;Desks|12;Rooms|3", ["- Seats: 40", "- Desks: 12", "- Rooms: 3"]),
        ("Lead|Ana;Budget|$500;Share|12%", ["- Lead: Ana", "- Budget: $500", "- Share: 12%"]),
        ("Phone:|;City:|Oslo", ["- Phone", "- City: Oslo"]),
        ("Region|Orders;North|12;South|n/a;West|1,400", None),
        ("Region|2026;North|12;South|7", None),
        ("Year|Event;2019|Founded;2024|Sold", None),
        ("Term|Definition;Churn|Customers lost", None),
        ("a|b|c;d|e|f", None),
        ("|", None),
    ],
)
def test_two_columns_have_a_header_only_where_it_shows(table, items):
    assert as_labelled_values(rows(table)) == items


def test_the_formats_marks_outrank_the_content():
    assert as_labelled_values(rows("Land|Capital;Peru|Lima"), [(True, True), (False, False)]) is None
    assert as_labelled_values(rows("Lead|Ana;Seats|4;Desks|9"), [(True, False)] * 3)[0] == "- Lead: Ana"


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        ("EU|;Tea|1;US|;Tea|2;Total|3", "EU;EU > Tea;US;US > Tea;Total"),
        ("EU|;Total|1;US|;Total|2", "EU;EU > Total;US;US > Total"),
        ("EU||;Tea|1|;US||[Report](https://a.example);Tea|2|", "EU;EU > Tea;US;US > Tea"),
        ("Cash|1;Of which:|;Coins|2", "Cash;Of which:;Of which > Coins"),
        ("Ana|1;Bo|;Cy|2;Di|;Ed|3", "Ana;Bo;Cy;Di;Ed"),
        ("Ana|;Bo|1;Cy|2", "Ana;Bo;Cy"),
    ],
)
def test_rows_carry_their_group_but_a_row_without_values_is_none(table, labels):
    assert [row[0] for row in with_groups_in_rows(rows(table))] == labels.split(";")
