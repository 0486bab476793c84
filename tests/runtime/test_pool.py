"""The pool, and what it knows of the machine."""

import copyreg
import os
import time
from functools import partial

import pytest

import tcverify
from tcverify.errors import Halt, UsageError
from tcverify.files import decode
from tcverify.runtime import host
from tcverify.runtime.pool import Pool, isolated
from tcverify.runtime.workers import Ended, Task
from tcverify.search.events import Progress


def heard_from(pool):
    heard = {}
    with pool:
        while pool.unfinished():
            for key, item in pool.listen():
                heard.setdefault(key, []).append(item)
    return heard


def stamps():
    yield time.monotonic()
    yield time.monotonic()


def test_no_more_run_at_once_than_there_are_jobs():
    pool = Pool(1)
    for key in "ab":
        pool.submit(key, Task(stamps))
    heard = heard_from(pool)
    assert heard["a"][1] <= heard["b"][0]
    assert heard["a"][2] == heard["b"][2] == Ended()


def test_each_way_of_ending_has_its_name():
    pool = Pool()
    pool.submit("silent", Task(partial(time.sleep, 600), patience=(0.05, None)))
    pool.submit("exits", Task(partial(os._exit, 7)))
    pool.submit("aborts", Task(os.abort))
    reasons = {key: items[-1].error.reason for key, items in heard_from(pool).items()}
    assert reasons == {"silent": Halt.TIMED_OUT, "exits": Halt.EXITED, "aborts": Halt.ABORTED}


def test_shared_objects_arrive_as_themselves():
    shared, other = [], []
    back = isolated(lambda: (shared, other), None, shared=[shared])
    assert (back[0] is shared, back[1] is other) == (True, False)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_a_control_groups_quota_limits_the_cores(files, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(host, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(host, "_allowed_cores", lambda: list(range(64)))
    assert host.usable_cores() == cores


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")
@pytest.mark.slow
def test_one_job_keeps_every_engine_to_one_core(tmp_path, time_out_at):
    class Unit:
        pass

    def run(term):
        with open(tmp_path / f"{len(os.sched_getaffinity(0))} cores", "w"):
            pass

    time_out_at(lambda event: isinstance(event, Progress) and event.counters.get("runs"))
    tcverify.check(tcverify.Language(Unit, type, run), engine="explore", jobs=1)
    assert [path.name for path in tmp_path.iterdir()] == ["1 cores"]
    assert tcverify.check("ml:generalises-too-much", size=5, jobs=1, timeout=240).verdict != "inconclusive"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_text_is_read_however_it_was_saved(encoding):
    assert decode("a → b\r\nc\rd".encode(encoding)) == "a → b\nc\nd"


def test_an_error_arrives_though_pickle_would_take_its_context_too(monkeypatch):
    """As it does once Dask has been imported."""

    def refuse():
        try:
            raise ValueError(lambda: None)
        except ValueError:
            raise UsageError("no") from None

    def with_its_context(error):
        return UsageError, error.args, {"context": error.__context__}

    monkeypatch.setitem(copyreg.dispatch_table, UsageError, with_its_context)
    with pytest.raises(UsageError, match="no"):
        isolated(refuse, 60)
