"""Changes what a child's C library does, for faults that a test cannot cause in the machine."""

from pathlib import Path

from support.processes import run

PRELUDE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>
#include <unistd.h>
#define REAL(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))
#define IS_ON (access(SWITCH, F_OK) == 0)
"""
# Every call by which the journal's log or SQLite writes or syncs.
STALLED_DISK = """
#define STALLED(result, name, parameters, ...) \\
  result name parameters { while (IS_ON) usleep(5000); return REAL(name)(__VA_ARGS__); }
STALLED(ssize_t, pwrite, (int file, const void* at, size_t size, off_t to), file, at, size, to)
STALLED(ssize_t, pwrite64, (int file, const void* at, size_t size, off64_t to), file, at, size, to)
STALLED(int, fsync, (int file), file)
STALLED(int, fdatasync, (int file), file)
"""
CLOCK_TEN_MINUTES_BACK = """
int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = REAL(clock_gettime)(clock, time);
  if (clock == CLOCK_REALTIME && IS_ON) time->tv_sec -= 600;
  return result;
}
"""


class Preload:
    """Give a child `env`. The fault is on while the file `switch` exists."""

    def __init__(self, directory: Path, source: str) -> None:
        self.switch = directory / "fault"
        (directory / "preload.c").write_text(PRELUDE + source)
        library = directory / "preload.so"
        options = ("-shared", "-fPIC", f'-DSWITCH="{self.switch}"')
        run("cc", *options, "-o", library, directory / "preload.c")
        self.env = {"LD_PRELOAD": str(library)}
