def subject(x, j):
    for x in (x, j):  # noqa: B020
        if 0.1 < 2**62:
            pass
    return x


def inputs():
    yield (2.5, 77777)
