"""A known call chain whose second leaf is zlib: chain.py CPU_SECONDS"""
import sys
import time
import zlib

DATA = bytes(range(256)) * 2000


def wl_leaf(round_):
    total = 0
    for i in range(5000):
        total = (total * 31 + i + round_) & 0xFFFF
    return total


def wl_native(round_):
    return zlib.adler32(DATA, round_)


def wl_middle(round_):
    return wl_leaf(round_) + wl_native(round_)


def wl_outer(round_):
    return wl_middle(round_) + 1


end = time.process_time() + float(sys.argv[1])
while time.process_time() < end:
    for _ in range(20):
        wl_outer(1)
