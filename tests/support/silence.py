"""A loopback listener that accepts connections and never answers."""

import json
import select
import socket


class SilentListener(socket.socket):
    def __init__(self):
        super().__init__()
        self.bind(("127.0.0.1", 0))
        self.listen(128)
        self.url = f"http://127.0.0.1:{self.getsockname()[1]}"

    def was_called(self):
        return bool(select.select([self], [], [], 0)[0])


def with_auth_url(cloud, url):
    """The cloud's clouds.yaml, leading elsewhere."""
    document = json.loads(cloud.clouds_yaml)
    document["clouds"][cloud.cloud_name]["auth"]["auth_url"] = url
    return json.dumps(document)
