//! Runs `ackline-sim`, from `ACKLINE_PREFIX` or else from the `PATH`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs, process};

use serde_json::Value;

pub struct Simulator {
    pub folder: PathBuf,
    /// The line that it printed, with its addresses.
    pub ready: Value,
    child: Child,
}

fn read_line(from: impl std::io::Read) -> Value {
    let line = BufReader::new(from).lines().next().expect("a line from the simulator");
    serde_json::from_str(&line.unwrap()).unwrap()
}

impl Simulator {
    pub fn start() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let folder = env::temp_dir().join(format!("ackline-{}-{number}", process::id()));
        let bin = env::var_os("ACKLINE_PREFIX").map(|prefix| PathBuf::from(prefix).join("bin"));
        // It ends with the thread that started it, so an aborted test leaves nothing running.
        let mut child = Command::new("setpriv")
            .args(["--pdeathsig", "KILL"])
            .arg(bin.unwrap_or_default().join("ackline-sim"))
            .args(["--host-config", "--searches-per-minute", "6000", "--dir"])
            .arg(&folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { folder, ready: read_line(child.stdout.take().unwrap()), child }
    }

    pub fn host_config(&self) -> PathBuf {
        self.folder.join("host.json")
    }

    /// One request of the control socket's, which must succeed.
    pub fn control(&self, request: Value) -> Value {
        let mut socket = UnixStream::connect(self.folder.join("sim.sock")).unwrap();
        socket.write_all(format!("{request}\n").as_bytes()).unwrap();
        let reply = read_line(socket);
        assert_eq!(reply["ok"], true, "{reply}");
        reply
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = fs::remove_dir_all(&self.folder);
    }
}
