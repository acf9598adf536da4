"""`python -m tests.watched PORT COMMAND...` runs arena commands, each one JSON list, and lets them reach only PORT.

Any other look-up or connection is refused before it is made, and printed.
"""

import json
import signal
import sys

from arena.cli.main import main


def watch(event, arguments):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and isinstance(arguments[1], tuple)):
        host, port = arguments[:2] if event == "socket.getaddrinfo" else arguments[1][:2]
        if host not in ("127.0.0.1", b"127.0.0.1") or str(port) != sys.argv[1]:
            print(f"CONTACTED {host}:{port}", file=sys.stderr)
            raise OSError("this test allows no other host")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits it ignored
    sys.addaudithook(watch)
    sys.exit(max(main(json.loads(command)) for command in sys.argv[2:]))
