import pytest
from shelf import page, page_count


def test_counts_full_pages():
    assert page_count([1, 2, 3, 4], 2) == 2


def test_gives_the_second_page():
    assert page([1, 2, 3, 4], 2, 2) == [3, 4]


def test_refuses_page_zero():
    with pytest.raises(ValueError, match="from 1"):
        page([1], 1, 0)
