def subject():
    return abs(-(2**63))


def inputs():
    yield ()
