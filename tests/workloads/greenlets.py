"""Two greenlets take turns on one stack, until they are killed."""
from greenlet import greenlet


def spin(_item):
    return sum(range(100000))


def guest():
    while True:
        sorted([1], key=spin)
        HOST.switch()


def give_way(item):
    spin(item)
    GUEST.switch()
    return item


def host():
    while True:
        max([1], key=give_way)


HOST = greenlet(host)
GUEST = greenlet(guest)
print("started", flush=True)
HOST.switch()
