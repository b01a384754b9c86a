import collections

from tests.legacy import compatibility_page
from tf1compat.legacy import tables
from tf1compat.legacy.libraries.methods import METHODS


def test_the_compatibility_page_is_current():
    assert compatibility_page.PAGE.read_text(encoding="utf-8") == compatibility_page.render()


def test_no_name_has_two_rows():
    counts = collections.Counter(name for table in tables.TABLES for name in (*table.names, *table.modules))
    assert [name for name in counts if counts[name] > 1] == []


def test_the_methods_rewritten_are_the_methods_supplied():
    assert {name for _, name in METHODS} == tables.libraries.REMOVED_METHODS
