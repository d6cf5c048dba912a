import numpy as np


def subject(a):
    view = a[1:]
    backwards = reversed(view)
    counted = enumerate(view)
    inner = counted.__reduce__()[1][0]
    return backwards.__reduce__()[1][0] is view, inner.__reduce__()[1][0] is view


def inputs():
    yield (np.ones(4),)
