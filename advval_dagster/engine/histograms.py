from advval_dagster.result import Histogram


def column_histogram(*a):
    return Histogram(axis="", bins=(), train=(), test=())


probability_histogram = column_histogram
