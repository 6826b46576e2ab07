"""gdb commands for dusk's goroutines: `info goroutines`, and `goroutine ID COMMAND`.

They change nothing in the program, and so work on a core file too. They need the debugging
information of libdusk.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Optional

import gdb
from gdb.unwinder import Unwinder, register_unwinder  # type: ignore[attr-defined]

DEAD_STATUSES = ("GOROUTINE_FREE", "GOROUTINE_ABANDONED")


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


class ParkedStack(Unwinder):  # type: ignore[misc]
    """While it is enabled, a parked goroutine seems to have called the thread's innermost frame."""

    def __init__(self) -> None:
        super().__init__("dusk-goroutine")
        self.enabled = False
        self.innermost = (0, 0)
        self.parked = FrameId(make_word(0), make_word(0))

    def __call__(self, frame: gdb.PendingFrame) -> Optional[gdb.UnwindInfo]:
        if get_frame_key(frame) != self.innermost:
            return None
        # gdb ends a backtrace where a caller lies under its callee, and nothing lies under 0.
        caller = frame.create_unwind_info(FrameId(make_word(0), frame.read_register("pc")))
        caller.add_saved_register("sp", self.parked.sp)
        caller.add_saved_register("pc", self.parked.pc)
        return caller


def make_word(number: int) -> gdb.Value:
    return gdb.parse_and_eval(f"(unsigned long){number}")


def get_frame_key(frame: "gdb.Frame | gdb.PendingFrame") -> tuple[int, int]:
    return int(frame.read_register("sp")), int(frame.read_register("pc"))


def look_up_variable(name: str) -> gdb.Value:
    """One of dusk's, even if the program has its own of that name."""
    anchor = gdb.lookup_global_symbol("dusk_dump_goroutines")
    symbol = anchor and anchor.symtab.objfile.lookup_global_symbol(name)
    if not symbol:
        raise gdb.GdbError("libdusk is not loaded yet, or has no debugging information.")
    return symbol.value()


def iterate_list(link: gdb.Value) -> Iterator[gdb.Value]:
    while link:
        yield link
        link = link["next"]


def get_status(goroutine: gdb.Value) -> str:
    return str(goroutine["status"].cast(gdb.lookup_type("enum goroutine_status")))


def list_goroutines() -> list[gdb.Value]:
    lists = look_up_variable("goroutine_slabs")
    slabs = [slab for kind in (0, 1) for slab in iterate_list(lists[kind]) if slab["used_count"]]
    records = (
        slab["goroutines"] + i for slab in slabs for i in range(int(slab["initialized_count"]))
    )
    live = (record for record in records if get_status(record) not in DEAD_STATUSES)
    return sorted(live, key=lambda goroutine: int(goroutine["id"]))


def format_heading(goroutine: gdb.Value) -> str:
    reason = look_up_variable("wait_reason_names")[int(goroutine["reason"])]
    if get_status(goroutine) == "GOROUTINE_NEW":
        state = "not started"
    elif reason:
        state = reason.string()
    else:
        state = "ready" if goroutine["stack_pointer"] else "running"
    origin = goroutine["origin"].string(errors="replace") if goroutine["origin"] else ""
    return f"goroutine {int(goroutine['id'])} [{state}]: {origin}"


def find_thread(goroutine: gdb.Value) -> Optional[gdb.InferiorThread]:
    machines = iterate_list(look_up_variable("machines"))
    ids = [int(each["id"]) for each in machines if each["current"] == goroutine]
    return next((each for each in gdb.selected_inferior().threads() if each.ptid[1] in ids), None)


@contextmanager
def select_stack(goroutine: gdb.Value) -> Iterator[Optional[gdb.Frame]]:
    """Selects the goroutine's innermost frame for a while. It has none before it starts."""
    thread, level = gdb.selected_thread(), gdb.selected_frame().level()
    try:
        if goroutine["stack_pointer"]:
            address = gdb.parse_and_eval("(unsigned long)&dusk_goroutine_parked")
            unwinder.parked = FrameId(make_word(int(goroutine["stack_pointer"])), address)
            unwinder.innermost = get_frame_key(gdb.newest_frame())
            unwinder.enabled = True
            gdb.invalidate_cached_frames()
            frame: Optional[gdb.Frame] = gdb.newest_frame()
            while frame and int(frame.pc()) != int(address):
                frame = frame.older()
        elif running_thread := find_thread(goroutine):
            running_thread.switch()
            frame = gdb.newest_frame()
        else:
            frame = None
        if frame:
            frame.select()
        yield frame
    finally:
        unwinder.enabled = False
        gdb.invalidate_cached_frames()
        thread.switch()
        gdb.execute(f"select-frame level {level}")


def print_frames(frame: Optional[gdb.Frame]) -> None:
    while frame:
        line = frame.find_sal()
        source = f" at {line.symtab.filename}:{line.line}" if line.symtab else ""
        print(f"    #{frame.level():<2} {frame.name() or hex(frame.pc())}{source}")
        frame = frame.older()


class InfoGoroutines(gdb.Command):
    """List dusk's goroutines, each with its state and its stack.
Usage: info goroutines"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument.strip():
            raise gdb.GdbError("info goroutines takes no arguments.")
        for goroutine in list_goroutines():
            print(format_heading(goroutine))
            with select_stack(goroutine) as frame:
                print_frames(frame)


class Goroutine(gdb.Command):
    """Run a command on the stack of one of dusk's goroutines.
Usage: goroutine ID COMMAND
For example: goroutine 7 frame apply level 5 info locals"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = argument.split(maxsplit=1)
        if len(words) != 2 or not words[0].isdecimal():
            raise gdb.GdbError("Usage: goroutine ID COMMAND")
        matches = (each for each in list_goroutines() if int(each["id"]) == int(words[0]))
        requested = next(matches, None)
        if requested is None:
            raise gdb.GdbError(f"There is no goroutine {words[0]}.")
        with select_stack(requested) as frame:
            if not frame:
                raise gdb.GdbError(f"Goroutine {words[0]} has no stack yet.")
            try:
                gdb.execute(words[1], from_tty)
            except gdb.error as error:
                raise gdb.GdbError(str(error)) from None


unwinder = ParkedStack()
register_unwinder(None, unwinder, replace=True)
InfoGoroutines("info goroutines", gdb.COMMAND_STACK)
Goroutine("goroutine", gdb.COMMAND_STACK)
