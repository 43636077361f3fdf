"""Going back: each page of memory is saved before an epoch's first write to it."""

from backend.sim.core.raw import (
    Record,
    compiled,
    copy_bytes,
    observer_at,
    page_row,
    read64,
    region_of,
    watched_row,
    write64,
)
from backend.sim.layout import offset_of
from backend.sim.observer_layout import PAGE, PAGE_BYTES

_PAGE_SIZE = PAGE.itemsize
_DATA = offset_of(PAGE, "data")


@compiled
def save_pages(machine: Record, index: int, start: int, end: int) -> None:
    """Those that hold the region's bytes from `start` up to `end`."""
    observer = observer_at(machine.observer)
    region = region_of(machine, index)
    stamps = watched_row(observer.regions, index).stamps
    offset = start & -PAGE_BYTES
    while stamps and offset < end:
        stamp = stamps + offset // PAGE_BYTES * 8
        if read64(stamp) != observer.epoch:
            page = page_row(observer.pages, observer.page_count)
            page.host = region.host + offset
            page.size = min(PAGE_BYTES, region.size - offset)
            page.stamp = stamp
            page.old_epoch = read64(stamp)
            data = observer.pages + observer.page_count * _PAGE_SIZE + _DATA
            copy_bytes(data, page.host, page.size)
            write64(stamp, observer.epoch)
            observer.page_count += 1
        offset += PAGE_BYTES


@compiled
def undo_pages(observer: Record) -> None:
    """Buffers may overlap, so the oldest page goes last."""
    while observer.undo_count:
        observer.undo_count -= 1
        page = page_row(observer.undo, observer.undo_count)
        copy_bytes(page.host, observer.undo + observer.undo_count * _PAGE_SIZE + _DATA, page.size)
        if page.stamp:
            write64(page.stamp, page.old_epoch)
