"""`linkkit`, with pickle disarmed, and a record beside the key of what the party received and opened."""

import atexit
import json
import os
import pickle
import sys
from pathlib import Path

from linkkit.cli.main import main
from linkkit.private import channels, session

record = {"received": {}, "opened": []}
start_channel, next_message, new_runtime = (
    channels.Channel.__init__,
    channels.Channel._next,
    session.new_runtime,
)


def start_recorded_channel(self, *arguments):
    start_channel(self, *arguments)
    self.record = record["received"].setdefault(len(record["received"]), [])


async def next_recorded_message(self):
    kind, label, payload = message = await next_message(self)
    self.record.append([kind.name, label, len(payload)])
    return message


def new_recorded_runtime(*arguments):
    mpc = new_runtime(*arguments)
    output = mpc.output

    def recorded_output(values, **settings):
        if isinstance(values, mpc.SecureObject):  # what MPyC opens by itself is masked, in the bare field
            record["opened"].append([values.size, settings.get("receivers")])
        return output(values, **settings)

    mpc.output = recorded_output
    record["threshold"] = mpc.threshold
    return mpc


if __name__ == "__main__":
    channels.Channel.__init__, channels.Channel._next = start_recorded_channel, next_recorded_message
    session.new_runtime = new_recorded_runtime
    pickle.loads = pickle.load = lambda *_: os._exit(99)
    file = Path(sys.argv[sys.argv.index("--key") + 1]).with_suffix(".json")
    atexit.register(lambda: file.write_text(json.dumps(record)))
    main()
