"""Plain calls, a generator, and C that calls back, for the replay fixtures."""


def wl_leaf():
    total = 0
    for i in range(3000):
        total = (total * 31 + i) & 0xFFFF
    return total


def wl_middle():
    return wl_leaf() + 1


def wl_outer():
    return wl_middle() + 1


def wl_key(value):
    return sum(range(value))


def wl_sort():
    return sorted(range(150), key=wl_key)


def wl_produce():
    for i in range(40):
        yield str(7**300 + i)


def wl_consume():
    return max(wl_produce())


print("started", flush=True)
while True:
    wl_outer()
    wl_sort()
    wl_consume()
