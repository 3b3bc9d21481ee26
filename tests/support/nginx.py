"""A real nginx on loopback."""

import os
import shutil
import socket
from pathlib import Path

from support.processes import Process, wait_for


def start_nginx(home: Path, http: str, port: int) -> Process:
    """`http` is the inside of that block, and listens on the port."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind}; " for kind in kinds)
    # As root it looks up its default group, which conda-forge's build names wrongly for Debian.
    user = "user root; " if os.geteuid() == 0 else ""
    (home / "nginx.conf").write_text(
        f"{user}daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}} "
        f"http {{ access_log off; {scratch} {http} }}"
    )
    command = [
        shutil.which("nginx") or "/usr/sbin/nginx",
        "-p",
        home,
        "-c",
        "nginx.conf",
        "-e",
        "stderr",
    ]
    nginx = Process(command, home / "nginx.log")

    def listens() -> bool:
        assert nginx.is_running(), nginx.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listens, "nginx")
    return nginx
