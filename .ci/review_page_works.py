"""Starts the installed review page on a new suite, and asks it for the page and a first change."""

import subprocess
import sys
from pathlib import Path

import httpx

jevcal = Path(sys.executable).with_name("jevcal")
subprocess.run([jevcal, "init", "new-suite"], check=True, stdout=subprocess.DEVNULL)
command = [jevcal, "review", "new-suite", "--web", "--reviewer", "check"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        url = httpx.URL(server.stdout.readline().split()[-1])
        with httpx.Client(trust_env=False, timeout=30) as client:
            assert "addEventListener" in client.get(url).raise_for_status().text
            token = {"x-jevcal-token": url.params["token"]}
            client.post(url.join("/api/next"), json={}, headers=token).raise_for_status()
    finally:
        server.kill()
