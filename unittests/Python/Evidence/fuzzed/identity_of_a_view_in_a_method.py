import numpy as np


def subject(a, axis):
    view = a.T
    method = view.sum
    return method.__self__ is view, view.sum(axis=axis)


def inputs():
    yield np.ones((3, 2)), 0
    yield np.ones((3, 2)), 3
