"""Splits a list into pages."""


def page_count(items, size):
    return len(items) // size


def page(items, size, number):
    if number < 1:
        raise ValueError("pages are numbered from 1")
    return items[(number - 1) * size : number * size]
