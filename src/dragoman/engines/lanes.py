"""The threads that work on an engine's queue. They come with the work, and go when it is done."""

from collections.abc import Callable
from threading import Lock, Thread

from dragoman.scheduler import Batching, Job, Lane, Queue
from dragoman.search import Search, Stepper

_MAX_LANES, _LEAST_ROWS = 8, 24


class Lanes:
    """Many sentences go in several lanes, so that one computes while Python searches in another.

    A few go in one. All `threads` then work on each step, and read the weights only once.
    """

    def __init__(self, make_stepper: Callable[[int], Stepper], threads: int, batching: Batching):
        self.make_stepper, self.threads, self.batching = make_stepper, threads, batching
        self.queue, self._lock = Queue(), Lock()
        self._open: dict[Lane, int] = {}  # the lanes that take on sentences, and their threads

    def run(self, search: Search) -> None:
        job = Job(search)
        try:
            with self._lock:
                self.queue.add(job)
                self._staff()
            job.done.wait()
        except BaseException as error:
            job.failure = error  # on Ctrl-C, its sentences end with their step
            raise
        if job.failure:
            raise job.failure

    def _staff(self) -> None:
        with self.queue.lock:
            sizes = [job.width * job.unfinished for job in self.queue.jobs]
        count = max(1, min(_MAX_LANES, self.threads, sum(sizes) // _LEAST_ROWS))
        # Some of a lone search is kept back, or the lane that got the longest would end long after.
        share = sum(sizes) // (count * (2 if len(sizes) == 1 else 1))
        rows = min(self.batching.rows, share) if count > 1 else self.batching.rows
        for lane, threads in list(self._open.items()):
            lane.batching = self.batching._replace(rows=rows)
            if threads > -(-self.threads // count):
                lane.batching = None  # it finishes what it has, and narrower ones take over
                del self._open[lane]
        for number in range(len(self._open), count if sizes else 0):
            lane = Lane(self.batching._replace(rows=rows))
            threads = (self.threads + number) // count
            Thread(target=self._drive, args=(lane, threads), name="dragoman lane").start()
            self._open[lane] = threads

    def _drive(self, lane: Lane, threads: int) -> None:
        try:
            stepper = self.make_stepper(threads)
            while True:
                self.queue.run(stepper, lane)
                with self._lock, self.queue.lock:
                    if not (lane.batching and any(job.waiting for job in self.queue.jobs)):
                        self._open.pop(lane, None)
                        return
        except Exception as error:
            with self._lock, self.queue.lock:
                self._open.pop(lane, None)
                while self.queue.jobs:
                    job = self.queue.jobs.pop()
                    job.failure = error
                    job.done.set()
