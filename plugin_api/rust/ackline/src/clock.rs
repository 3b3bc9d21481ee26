//! The ABI's two clocks.

fn read_ns(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes to `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

/// The clock of every `*_monotonic_ns`.
pub fn monotonic_ns() -> i64 {
    read_ns(libc::CLOCK_MONOTONIC)
}

/// The clock of every `*_unix_ns`.
pub fn unix_ns() -> i64 {
    read_ns(libc::CLOCK_REALTIME)
}
