"""Runs traces on one subslice, an instruction at a time, in the order of time. numba compiles it.

A thread issues in order. Its next instruction starts once its signals are ready and one of its
pipes is free. Messages queue at the ports, which all EUs share.
"""

from typing import Any

from backend.sim.core.raw import Record, compiled, inlined, row_of
from backend.sim.layout import Status
from backend.timing import layout
from backend.timing.layout import NEVER, NONE, RING_COUNT, RING_LENGTH, VERSION, Action, Phase

_subslice = row_of(layout.SUBSLICE)
_timing = row_of(layout.TIMING)
_wait = row_of(layout.WAIT)
_mark = row_of(layout.MARK)
_event = row_of(layout.EVENT)
_trace = row_of(layout.TRACE)
_group = row_of(layout.GROUP)
_thread = row_of(layout.THREAD)
_signal = row_of(layout.SIGNAL)
_eu = row_of(layout.EU)
_cost = row_of(layout.COST)
_issue = row_of(layout.ISSUE)


@compiled
def run(address: int) -> Status:
    subslice = _subslice(address, 0)
    if subslice.version != VERSION:
        return Status.RUNNING
    _start_groups(subslice)
    _choose_everywhere(subslice)
    while subslice.running_threads:
        first = _eu(subslice.eus, 0)
        for number in range(1, subslice.eu_count):
            eu = _eu(subslice.eus, number)
            if eu.start < first.start:
                first = eu
        _advance(subslice, first)
    return Status.FINISHED


@inlined
def _advance(subslice: Record, eu: Record) -> None:
    """Issues the EU's next instruction."""
    place = eu.next
    thread = _thread(subslice.threads, place)
    event = _event(subslice.events, thread.event)
    timing = _timing(subslice.timings, event.position)
    sharing = subslice.running_threads - subslice.blocked_threads
    subslice.clock += (eu.start - subslice.now) / sharing
    subslice.now = eu.start
    _charge(subslice, thread, event)
    _record(subslice, place, event.position)
    _execute(subslice, eu, place, event)

    group = _group(subslice.groups, thread.group)
    if timing.action == Action.ARRIVE and not thread.has_arrived:
        thread.has_arrived = 1
        group.arrived += 1
    thread.event += 1
    is_last = thread.event == thread.end_event
    if is_last:
        group.running -= 1
        group.arrived -= thread.has_arrived
    is_released = group.arrived > 0 and group.arrived == group.running
    if is_released:
        _release(subslice, thread.group, timing.result)
    if is_last:
        _end_thread(subslice, eu, thread)
    else:
        _prepare(subslice, place)
    if is_released or is_last:
        _choose_everywhere(subslice)
    else:
        _choose(subslice, place // subslice.eu_threads)


@inlined
def _execute(subslice: Record, eu: Record, place: int, event: Record) -> None:
    """Takes the pipe or the port, and notes when each thing that it gives will be ready."""
    thread = _thread(subslice.threads, place)
    timing = _timing(subslice.timings, event.position)
    now = subslice.now
    thread.issued = now
    thread.free = now + timing.issue
    thread.previous = event.position
    thread.previous_weight = event.weight
    if timing.pipe != NONE:
        pipe = timing.pipe if eu.pipes_free[timing.pipe] <= now else timing.other_pipe
        eu.pipes_free[pipe] = now + timing.busy
    read = thread.free
    done = now + timing.result
    if timing.port != NONE:
        turn = max(now, subslice.ports_free[timing.port])
        served = turn + timing.port_busy
        subslice.ports_free[timing.port] = served
        if timing.memory_busy:
            turn = max(turn, subslice.memory_free)
            subslice.memory_free = turn + timing.memory_busy
            served = max(served, subslice.memory_free)
        read = turn + timing.issue
        done = served + timing.result
        if read > thread.sent:
            thread.sent = read
            thread.last_message = event.position
        subslice.end = max(subslice.end, served)
    subslice.end = max(subslice.end, thread.free)

    signals = place * subslice.signal_count
    for index in range(timing.first_mark, timing.end_mark):
        mark = _mark(subslice.marks, index)
        signal = _signal(subslice.signals, signals + mark.signal)
        time = (read if mark.is_for_sources else done) + mark.delay
        if time > signal.time:
            _set(signal, time, event)
    if timing.ring != NONE:
        newest = thread.ring_counts[timing.ring] % RING_LENGTH
        _set(_signal(subslice.signals, signals + timing.ring * RING_LENGTH + newest), done, event)
        thread.ring_counts[timing.ring] += 1


@inlined
def _set(signal: Record, time: float, event: Record) -> None:
    signal.time = time
    signal.cause = event.position
    signal.weight = event.weight


@compiled
def _prepare(subslice: Record, place: int) -> None:
    """Works out when the thread's next instruction is ready, and what it waits for last."""
    thread = _thread(subslice.threads, place)
    event = _event(subslice.events, thread.event)
    timing = _timing(subslice.timings, event.position)
    thread.pipe = timing.pipe
    thread.other_pipe = timing.other_pipe
    thread.ready = thread.free
    thread.cause = event.position
    thread.cause_weight = event.weight
    if thread.previous != NONE and event.position != thread.previous + 1:
        landing = thread.issued + _timing(subslice.timings, thread.previous).jump
        _await(thread, landing, thread.previous, thread.previous_weight)

    signals = place * subslice.signal_count
    for index in range(timing.first_wait, timing.end_wait):
        signal = _signal(subslice.signals, signals + _wait(subslice.waits, index).signal)
        _await(thread, signal.time, signal.cause, signal.weight)
    for ring in range(RING_COUNT if timing.awaited_rings else 0):
        number = thread.ring_counts[ring] - timing.distance
        if timing.awaited_rings >> ring & 1 and number >= 0:
            signal = _signal(subslice.signals, signals + ring * RING_LENGTH + number % RING_LENGTH)
            _await(thread, signal.time, signal.cause, signal.weight)

    if timing.action == Action.END:
        _await(thread, thread.sent, thread.last_message, event.weight)
    elif timing.action == Action.AWAIT and thread.has_arrived:
        thread.is_blocked = 1
        thread.ready = NEVER
        subslice.blocked_threads += 1
    elif timing.action == Action.AWAIT:
        _await(thread, thread.released, event.position, event.weight)


@inlined
def _await(thread: Record, time: float, cause: int, weight: float) -> None:
    if time > thread.ready:
        thread.ready = time
        thread.cause = cause
        thread.cause_weight = weight


@compiled
def _choose(subslice: Record, number: int) -> None:
    """A thread keeps its pipe until it stalls. Then the one that has waited longest gets it."""
    eu = _eu(subslice.eus, number)
    eu.start = NEVER
    best_rank = NEVER
    for place in range(number * subslice.eu_threads, (number + 1) * subslice.eu_threads):
        thread = _thread(subslice.threads, place)
        start = thread.ready
        if start > eu.start or start == NEVER:
            continue
        if thread.pipe != NONE:
            start = max(start, min(eu.pipes_free[thread.pipe], eu.pipes_free[thread.other_pipe]))
        rank = -1.0 if start == thread.free and thread.previous != NONE else thread.ready
        if start < eu.start or (start == eu.start and rank < best_rank):
            eu.start = start
            eu.next = place
            best_rank = rank


@compiled
def _choose_everywhere(subslice: Record) -> None:
    for number in range(subslice.eu_count):
        _choose(subslice, number)


@inlined
def _charge(subslice: Record, thread: Record, event: Record) -> None:
    """Shares out the thread's time since its last instruction. A stall goes to its cause."""
    now = subslice.now
    cost = _cost(subslice.costs, event.position)
    cost.executions += event.weight
    # A loop waits only in its first round for what came before it.
    stall_weight = min(event.weight, thread.cause_weight)
    issuing = (thread.free - thread.issued) * thread.previous_weight
    stalled = (thread.ready - thread.free) * stall_weight
    queued = (now - thread.ready) * event.weight
    subslice.phases[Phase.ISSUING.value] += issuing
    subslice.phases[_timing(subslice.timings, thread.cause).stall] += stalled
    subslice.phases[Phase.PIPE.value] += queued
    thread.life += issuing + stalled + queued

    if now > thread.since:
        share = (subslice.clock - thread.clock) / (now - thread.since)
        if thread.since > thread.issued:  # it was blocked until then
            issuing = 0.0
            stalled = (thread.ready - thread.since) * stall_weight
        if thread.previous != NONE:
            _cost(subslice.costs, thread.previous).cycles += share * issuing
        _cost(subslice.costs, thread.cause).cycles += share * stalled
        cost.cycles += share * queued
    thread.since = now
    thread.clock = subslice.clock


@inlined
def _record(subslice: Record, place: int, position: int) -> None:
    if place >= subslice.eu_threads or subslice.issue_count == subslice.max_issues:
        return
    thread = _thread(subslice.threads, place)
    issue = _issue(subslice.issues, subslice.issue_count)
    subslice.issue_count += 1
    issue.place = place
    issue.position = position
    issue.cause = thread.cause
    issue.stall = _timing(subslice.timings, thread.cause).stall
    issue.free = thread.free
    issue.ready = thread.ready
    issue.start = subslice.now
    issue.end = subslice.now + _timing(subslice.timings, position).issue


@compiled
def _release(subslice: Record, group: int, latency: float) -> None:
    _group(subslice.groups, group).arrived = 0
    for place in range(subslice.eu_count * subslice.eu_threads):
        thread = _thread(subslice.threads, place)
        if thread.group != group:
            continue
        thread.has_arrived = 0
        thread.released = subslice.now + latency
        if thread.is_blocked:
            thread.is_blocked = 0
            subslice.blocked_threads -= 1
            thread.since = subslice.now
            thread.clock = subslice.clock
            _prepare(subslice, place)


@inlined
def _end_thread(subslice: Record, eu: Record, thread: Record) -> None:
    group = _group(subslice.groups, thread.group)
    group.longest = max(group.longest, thread.life)
    thread.group = NONE
    thread.ready = NEVER
    eu.running -= 1
    subslice.running_threads -= 1
    if not group.running:
        subslice.running_groups -= 1
    _start_groups(subslice)


@compiled
def _start_groups(subslice: Record) -> None:
    """Starts the next groups, for as long as each fits whole."""
    places = subslice.eu_count * subslice.eu_threads
    while subslice.started_groups < subslice.group_count:
        group = _group(subslice.groups, subslice.started_groups)
        has_places = subslice.running_threads + group.size <= places
        if not has_places or subslice.running_groups == subslice.max_groups:
            return
        for index in range(group.size):
            trace = _trace(subslice.traces, group.first_trace + index)
            _start_thread(subslice, _take_place(subslice), trace)
        group.running = group.size
        subslice.started_groups += 1
        subslice.running_groups += 1


@inlined
def _take_place(subslice: Record) -> Any:
    """On the EU with the fewest threads."""
    emptiest = 0
    for number in range(1, subslice.eu_count):
        if _eu(subslice.eus, number).running < _eu(subslice.eus, emptiest).running:
            emptiest = number
    _eu(subslice.eus, emptiest).running += 1
    subslice.running_threads += 1
    place = emptiest * subslice.eu_threads
    while _thread(subslice.threads, place).group != NONE:
        place += 1
    return place


@inlined
def _start_thread(subslice: Record, place: int, trace: Record) -> None:
    thread = _thread(subslice.threads, place)
    thread.group = subslice.started_groups
    thread.event = trace.first_event
    thread.end_event = trace.end_event
    thread.previous = NONE
    thread.free = max(subslice.now, thread.free)
    thread.issued = thread.free
    thread.since = thread.free
    thread.clock = subslice.clock
    thread.life = 0.0
    thread.sent = 0.0
    thread.released = 0.0
    thread.has_arrived = 0
    for ring in range(RING_COUNT):
        thread.ring_counts[ring] = 0
    for index in range(subslice.signal_count):
        _signal(subslice.signals, place * subslice.signal_count + index).time = 0.0
    _prepare(subslice, place)
