def down(pair, log):
    for i, x in enumerate(pair):
        log.append(down(pair, []))


def subject(pair):
    try:
        down(pair, [])
    except RecursionError:
        return "stopped"


def inputs():
    yield ((1, 2.0),)
