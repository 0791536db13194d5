import psutil
from twisted.internet import reactor
from twisted.internet.task import deferLater


async def until(condition):
    for _ in range(6000):
        if condition():
            return
        await deferLater(reactor, 0.01)
    raise AssertionError("the condition never held")


async def process_in(path):
    """The process whose pid a script writes to `path`."""
    await until(lambda: path.exists() and path.read_text().endswith("\n"))
    return psutil.Process(int(path.read_text()))


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
