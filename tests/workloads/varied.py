"""Call chains that CPython runs in different ways, until it is killed: varied.py MODE"""
import asyncio
import ctypes
import itertools
import os
import sys
import threading
import time
import zlib

DATA = bytes(range(256)) * 2000
LIBC = ctypes.CDLL(None)
CHURNED = """{padding}
def made_{number}():
    return by_{letter}()
"""


def spin(count=5000):
    total = 0
    for i in range(count):
        total = (total * 31 + i) & 0xFFFF
    return total


def produce():
    for _ in range(10):
        yield spin()


def relay():
    yield from produce()


def generators():
    return sum(relay())


async def inner_task():
    await asyncio.sleep(0)
    return spin(50000)


async def outer_task():
    return await inner_task()


def tasks():
    return asyncio.run(outer_task())


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(_left, _right):
    return spin() & 1


def callback():
    LIBC.qsort((ctypes.c_int * 8)(), 8, 4, compare)


class Größe:
    def __init__(self):
        self.größe = self.计算()

    def 计算(self):
        return spin(50000)


def without_gil():
    for _ in range(30):
        zlib.adler32(DATA)


def mixed():
    while True:
        generators()
        tasks()
        callback()
        Größe()
        without_gil()


def tiny(value):
    return value


def tiny_caller(value):
    return tiny(value)


def calls():
    while True:
        sum(map(tiny_caller, range(10000)))


def hot():
    while True:
        spin(100000)


def descend(depth):
    return descend(depth - 1) if depth else hot()


def deep():
    sys.setrecursionlimit(20000)
    descend(int(sys.argv[2]))


def by_a():
    return spin(300)


def by_b():
    return spin(300)


def by_c():
    return spin(300)


def churn():
    """Each function lives for one call. Its name, file, line and callee all follow from its number."""
    for number in itertools.cycle(range(900)):
        source = CHURNED.format(padding="\n" * (number % 7), number=number, letter="abc"[number % 3])
        names = {"by_a": by_a, "by_b": by_b, "by_c": by_c}
        exec(compile(source, f"file_{number}", "exec"), names)
        names.pop(f"made_{number}")()


def strings():
    """All the code has the same names and first line. The line of its call tells the callee."""
    for number in itertools.cycle(range(3)):
        exec("pass" + "\n" * (number + 1) + f"for _ in range(30): by_{'abc'[number]}()")


def sleeper():
    time.sleep(1000)


def reader():
    os.read(os.pipe()[0], 1)


def first_rival():
    hot()


def second_rival():
    hot()


def threads():
    for function in sleeper, reader, first_rival, second_rival:
        threading.Thread(target=function).start()


def worker():
    spin(100000)
    os._exit(0)


def forks():
    while True:
        if not os.fork():
            worker()
        os.wait()


print("started", flush=True)
globals()[sys.argv[1]]()
