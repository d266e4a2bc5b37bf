"""Barbican's API. Its own WSGI module reads the pipeline only from /etc."""

import sys

from paste import deploy

application = deploy.loadapp(f"config:{sys.prefix}/etc/barbican/barbican-api-paste.ini")
