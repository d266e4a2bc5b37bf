"""Some histories run on a cloud that stores other values than it is given, in ways that no type declares."""

from dataclasses import replace

from hearth.sandbox.openstack import SimulatedCloud

RESPELLS = "the cloud respells values"
_STYLES = (lambda text: text[0].upper() + text[1:], lambda text: f"Managed {text.removeprefix('Managed ')}")
# Objects that are never looked up by name.
_KINDS = ("server", "volume", "port", "router", "trunk", "loadbalancer", "listener", "pool", "l7policy")


def draw_cloud_class(journal):
    """Every cloud of one history is of this class, so that a fresh create can be compared with it."""
    random = journal.random("respelling")
    if random.random() >= 0.3:
        return SimulatedCloud
    style = random.choice(_STYLES)
    journal.count(RESPELLS, style("name"))

    def respelt(request):
        kind = next((kind for kind in _KINDS if kind in (request.body or ())), None)
        if not kind or not request.body[kind].get("name"):
            return request
        fields = request.body[kind] | {"name": style(request.body[kind]["name"])}
        return replace(request, body=request.body | {kind: fields})

    class RespellingCloud(SimulatedCloud):
        def handle(self, request, user="demo"):
            return super().handle(respelt(request), user)

        def submit(self, request, user, deliver):
            super().submit(respelt(request), user, deliver)

    return RespellingCloud
