"""workload.py SCENARIO [ARGUMENT]: programs whose regions have known numbers of calls and page faults."""
import asyncio
import contextlib
import mmap
import os
import signal
import sys
import threading

import pmcapi


def touch_pages(page_count):
    with mmap.mmap(-1, page_count * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1


@pmcapi.region("work")
def do_work(page_count):
    touch_pages(page_count)
    return page_count


def run_nested():
    with pmcapi.region("outer"):
        touch_pages(1000)
        for _ in range(3):
            do_work(2000)
        with contextlib.suppress(KeyError), pmcapi.region("größe/1"):
            raise KeyError
    with contextlib.ExitStack() as stack:
        stack.enter_context(pmcapi.region("exit stack"))
    for index in range(5000):  # more than the module caches
        with pmcapi.region(f"name {index % 4500}"):
            pass


class Solver:
    @pmcapi.region
    def recurse(self, depth):
        """The docstring."""
        return depth and self.recurse(depth=depth - 1) + 1

    @pmcapi.region("create")
    @classmethod
    def create(cls):
        return cls()


@pmcapi.region("generator")
def generate_pages():
    try:
        while True:
            touch_pages((yield))
    except KeyError:
        return "result"


@pmcapi.region("async generator")
async def generate_numbers():
    for number in range(2):
        await asyncio.sleep(0)
        yield number


async def run_task(page_count):
    for _ in range(2):
        touch_pages(page_count)
        await asyncio.sleep(0)
    return page_count


async def run_tasks():
    tasks = pmcapi.region("first")(run_task)(1000), pmcapi.region("second")(run_task)(3000)
    assert await asyncio.gather(*tasks) == [1000, 3000]
    assert [number async for number in generate_numbers()] == [0, 1]


def run_decorators():
    assert Solver.create().recurse(2) == 2
    assert (Solver.recurse.__name__, Solver.recurse.__doc__) == ("recurse", "The docstring.")
    generator = generate_pages()
    next(generator)
    generator.send(1000)
    touch_pages(5000)  # outside the region
    try:
        generator.throw(KeyError())
    except StopIteration as stop:
        print(stop.value)
    asyncio.run(run_tasks())


def run_threads():
    barrier = threading.Barrier(4)
    shared_region = pmcapi.region("shared")

    def run_thread(page_count):
        with shared_region:
            barrier.wait()
            touch_pages(page_count)
            barrier.wait()

    for index in range(4):
        threading.Thread(target=run_thread, args=(1000 * (index + 1),)).start()


def run_workers(start_method):
    """The parent has no region. The first pool's workers exit one after another, and the second's are terminated."""
    import multiprocessing
    pmcapi.configure(events=["page-faults"], output="workers.json")
    context = multiprocessing.get_context(start_method)
    for _ in range(2):
        pool = context.Pool(1)
        pool.map(do_work, [1000] * 3, chunksize=1)
        pool.close()
        pool.join()
    with context.Pool(1) as pool:
        pool.map(do_work, [1000] * 3, chunksize=1)


def run_counters():
    def add_cells(count):
        with pmcapi.region("update"):
            for _ in range(count):
                pmcapi.Counter("cells").add(3)

    with pmcapi.region("before the counter"):
        pass
    for count in 10, 1000:
        threading.Thread(target=add_cells, args=(count,)).start()


def run_ranks():
    from mpi4py import MPI
    for _ in range(2):
        do_work(1000 * (MPI.COMM_WORLD.rank + 1))
    MPI.COMM_WORLD.Barrier()


def run_until_ending(ending):
    for _ in range(5):
        do_work(1)
    if ending == "_exit":
        os._exit(3)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.raise_signal(signal.SIGINT)


def run_errors():
    with pmcapi.region("outer"):
        try:
            with pmcapi.region("x" * 5000):
                pass
        except pmcapi.Error as error:
            print(error.code)
        do_work(1)
    try:
        pmcapi.configure(events="task-clock")
    except pmcapi.Error as error:
        print(error.code)
    pmcapi.write_report("copy.json")


if __name__ == "__main__":
    globals()[f"run_{sys.argv[1]}"](*sys.argv[2:])
