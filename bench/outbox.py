"""What the outbox costs, and how fast it drains."""

import contextlib
import sqlite3
import time

from bench.calls import requests, timed
from bench.measure import Row, interleave, mean_time, scratch
from tests.support.receiver import Receiver
from tests.support.world import batched, wait_for

EVENTS = 1000


def answered(request, reply):
    return b'"decision_id"' in reply


def outbox():
    def insert(body):
        with database:
            return database.execute("INSERT INTO events VALUES (?)", [body]).rowcount

    def bare():
        return mean_time(insert, requests(plain, EVENTS), lambda _, count: count == 1)

    def drained(batch_size):
        def measure():
            receiver.reply = (503, b"")
            queued.configure(batched(receiver.url, batch_size=batch_size, flush_interval_ms=1))
            fire()
            receiver.requests.clear()
            receiver.reply, began = (200, b""), time.monotonic()
            queued.reload()
            wait_for(lambda: time.sleep(0.1) or len(receiver.accepted()) >= EVENTS)
            return EVENTS / (receiver.requests[-1].at - began)

        return measure

    with scratch() as plain, scratch() as queued, contextlib.closing(Receiver()) as receiver:
        database = sqlite3.connect(plain.root / "bare.db")
        database.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; CREATE TABLE events (body)"
        )
        queued.configure(batched(receiver.url, batch_size=100))
        fire, without = (
            timed(one, one.start().connect(), answered, EVENTS) for one in (queued, plain)
        )
        pairs = interleave(lambda: fire() - without(), bare, rounds=7)
        yield Row("What the outbox adds to a `fire`", "a bare SQLite insert and commit", pairs)
        wait_for(lambda: len(receiver.accepted()) == 8 * EVENTS)
        pairs = interleave(drained(100), drained(1), rounds=3)
        yield Row(
            "Events delivered per second, in batches of 100", "one at a time", pairs, unit="/s"
        )
