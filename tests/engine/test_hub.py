"""A real download, from a hub on this machine."""

import http.server
import json
import os
import subprocess
import sys
import threading

COMMIT, CONFIG = "a" * 40, b'{"model_type": "llama"}'
REPOSITORY = {"id": "lab/tiny", "sha": COMMIT, "siblings": [{"rfilename": "config.json"}]}
FILES = [{"type": "file", "path": "config.json", "size": len(CONFIG), "oid": "b" * 40}]


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        listing = FILES if "/tree/" in self.path else REPOSITORY
        content = json.dumps(listing).encode() if self.path.startswith("/api/") else CONFIG
        self.send_response(200)
        for name, value in {"Content-Length": len(content), "ETag": "b" * 40, "X-Repo-Commit": COMMIT}.items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


def test_a_file_is_fetched_from_a_mirror_that_asks_for_a_wait_of_years(tmp_path):
    script = "from opclaims.engine.hub import download; download('lab/tiny', ('config.json',))"
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        place = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path), "NO_PROXY": "*"}
        environment = os.environ | place | {"HF_HUB_ETAG_TIMEOUT": "1500000000", "HF_HUB_OFFLINE": "0"}
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
        hub.shutdown()
    assert [file.read_bytes() for file in tmp_path.glob("**/snapshots/*/config.json")] == [CONFIG], done.stderr
