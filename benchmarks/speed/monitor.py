"""Run a command, then write its time and memory as the last line of standard error.

This is a separate, small process because a child inherits its parent's peak resident size.
"""

import json
import os
import re
import resource
import select
import sys
import time
from pathlib import Path

start = time.perf_counter()
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
pidfd, status_path, anonymous_bytes = os.pidfd_open(pid), Path(f"/proc/{pid}/status"), 0
while not select.select([pidfd], [], [], 0.01)[0]:
    if match := re.search(r"RssAnon:\s*(\d+)", status_path.read_text()):
        anonymous_bytes = max(anonymous_bytes, int(match[1]) * 1024)
seconds = time.perf_counter() - start
exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
print(
    json.dumps({"seconds": seconds, "peak_bytes": peak_bytes, "anonymous_bytes": anonymous_bytes}),
    file=sys.stderr,
)
sys.exit(exit_code)
