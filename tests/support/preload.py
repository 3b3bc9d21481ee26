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
# SQLite writes with this call.
STALLED_DISK = """
ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t at) {
  while (IS_ON) usleep(5000);
  return REAL(pwrite64)(file, bytes, size, at);
}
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
