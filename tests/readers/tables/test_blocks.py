"""Text around the numbers is skipped with a note, and what may be data never is."""

import pytest

from qnetc.errors import InputError

CSV, SPACED = "0,1\n1,2\n2,4\n", "0 1\n1 2\n2 4\n"
SETTINGS = "".join(f"{k} setting{k} of the solver\n" for k in range(20))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"a,f\n{CSV}Total,7\n", "skipped line 5, below the table: 'Total,7'"),
        (f"a,f\n{CSV}\nSource: bench 3, 2024\nChecked\n", "skipped lines 6, 7, below"),
        (f"a,f\n{CSV}3 rows selected.\n", "line 5, below"),
        (f"a,f\n{CSV}(3 rows)\n", "line 5, below"),
        (f"a,f\n{CSV}\nMeans\n1,2.3\n", "lines 6, 7, below"),
        (f"a,f\n{CSV},\nMeasured at 20 C,\n", "line 6, below"),
        (f"{SPACED}EOT\n", "line 4, below"),
        (f"{SPACED}\n-999\n", "line 5, below"),
        (f"{SPACED}Max 4\n2 tables in all\n", "lines 4, 5, below"),
        (f"Polar\n3\n{SPACED}", "skipped line 2, with numbers, above"),
        (f"Polar\n3\n0.75\n\n{SPACED}END\n", "skipped lines 2, 3, with numbers, above"),
        (f"Polar\n3\n{CSV}", "skipped line 2, with numbers, above"),
        (f"Polar,\n3,\n{CSV}", "skipped line 2, with numbers, above"),
        (f"Polar\n3\na,f\n{CSV}", "skipped line 2, with numbers, above"),
        (f"Polar\n3 points\n\n{SPACED}", "line 2"),
        (f"PAIR\nN 3 R 0 2\n\n{SPACED}", "skipped line 2, with numbers, above"),
        (f"2024 calibration of pump 7\n{SPACED}", "skipped line 1, with numbers, above"),
        (f"Run,3,Temp,25\n{CSV}", "skipped line 1, with numbers, above"),
        (f"Polar\n3 points\n{SPACED}", "skipped line 2, with numbers, above"),
        (f"{SETTINGS}! a f\n{SPACED}", "lines 1-20, with numbers, above"),
        (f"Re,Mach\n1e6,0.2\n\na,f\n{CSV}", "skipped line 2, with numbers, above"),
        (f"Re Mach\n1e6 0.2\n\na f\n{SPACED}", "skipped line 2, with numbers, above"),
    ],
)
@pytest.mark.parametrize("keys", [{}, {"missing": "fill"}])
def test_one_block(table, text, said, keys):
    axes, values, notes = table(text, **keys)
    assert (axes, values) == ([[0, 1, 2]], [1, 2, 4])
    assert said in notes


def test_matrices_and_bare_values_among_text(table):
    assert table("Map\n2\n  5 6\n0 1 2\n1 3 4\nSum 4 6\n", layout="matrix")[:2] == ([[0, 1], [5, 6]], [[1, 2], [3, 4]])
    assert table("Map\n2\n1 2\n3 4\nend\n", axes={"a": [0, 1], "b": [0, 1]})[1] == [[1, 2], [3, 4]]


def test_settings_as_wide_as_the_table(table):
    text = "Section\n8.0 Stall angle\n-5 Zero lift\n0 1 7\n1 2 7\nEOT\n"
    assert table(text, inputs=1, outputs=2)[:2] == ([[0, 1]], [1, 2])
    assert table("Map 3 of 12\n\n  1 2 3\n0 4 5 6\n1 7 8 9\n", layout="matrix")[1] == [[4, 5, 6], [7, 8, 9]]


@pytest.mark.parametrize(("text", "line"), [(f"Polar\n3 2\n\n{SPACED}", 2), (f"{SPACED}\n3 2\n", 5)])
def test_a_row_that_stands_apart_is_read_with_a_note(table, text, line):
    _, values, notes = table(text)
    assert values == [1, 2, 4, 2]
    assert f"t.csv:{line}: this line stands apart" in notes


def test_a_label_in_a_column_that_is_not_used(table):
    assert table("run,a,f\n1,0,1\n2,1,2\n3,2,4\nextra,3,5\n", inputs="a", outputs="f")[1] == [1, 2, 4, 5]


@pytest.mark.parametrize("last", ["3", "3,", ",5", "3,oops", "3O,5", "n/a,5", "3;5", "3,5,7", "\n3,oops", "oops\n3,5"])
def test_a_damaged_last_row_is_no_trailer(table, last):
    with pytest.raises(InputError, match="t.csv:[56]"):
        table(f"a,f\n{CSV}{last}\n")


@pytest.mark.parametrize(
    ("text", "keys", "lines"),
    [
        (f"Run 1\na,f\n{CSV}\nRun 2\na,f\n3,1\n4,2\n", {}, "3-5, 9-10"),
        (f"a,f\n{CSV}\nRun 2\na,f\n3,1\n4,2\n", {"missing": "fill"}, "2-4, 8-9"),
        (f"{SPACED}\n0 5\n1 6\n", {}, "1-3, 5-6"),
        (f"{SPACED}Grid\n1 2 3\n4 5 6\nEnd\n", {}, "1-3, 5-6"),
        (
            "# a\n0 1 2\n# Cp\n1 2\n3 4\n5 6\n# Ct\n1 2\n3 4\n5 6\n",
            {"axes": {"a": [0, 1, 2], "b": [0, 1]}},
            "4-6, 8-10",
        ),
    ],
)
def test_several_blocks_are_listed(table, text, keys, lines):
    with pytest.raises(InputError, match=f"2 blocks of numbers, at lines {lines};") as error:
        table(text, **keys)
    first = lines.split(",")[0]
    assert f"`lines: {first}`" in error.value.hint
    assert len(table(text, lines=first, **keys)[1]) == 3


def test_blocks_that_make_one_table(table):
    assert table("0 0 1\n0 1 2\n\n1 0 3\n1 1 4\n")[1] == [[1, 2], [3, 4]]
    _, values, notes = table("1\n2\n# more\n3\n4\n", axes={"a": {"from": 0, "to": 1}})
    assert values == [1, 2, 3, 4]
    assert "blocks at lines 1-2, 4-5 are read as one table" in notes
