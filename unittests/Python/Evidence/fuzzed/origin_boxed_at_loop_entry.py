def other(y):
    return [y]


def subject(turns, x):
    y = x + 1
    t = (turns, y)
    seen = []
    for c in range(turns):
        y = other(c)
        seen += [c + 0.5, t[1]]
    return seen


def inputs():
    yield (5, 2.5)
