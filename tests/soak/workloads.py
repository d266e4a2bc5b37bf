"""The lab's workloads, each with a few resources added, and the edits that a user makes to them."""

import re
from collections import Counter
from pathlib import Path

import yaml

_FOLDER = Path(__file__).parents[1] / "lab" / "workloads"
_TEXTS = {path.name: path.read_text() for path in sorted(_FOLDER.glob("*.yaml"))}
NAMES = [name.removesuffix(".yaml") for name in _TEXTS if "child" not in name]

_NET, _SUBNET, _VOLUME, _SERVER = (
    "OS::Neutron::Net",
    "OS::Neutron::Subnet",
    "OS::Cinder::Volume",
    "OS::Nova::Server",
)
_RENAMED = (_NET, _SUBNET, _VOLUME, _SERVER, "OS::Neutron::Port", "OS::Octavia::LoadBalancer")
_MEMBERS = ({"type": "nested-3.yaml"}, {"type": _VOLUME, "properties": {"size": 1}})
_EXTRAS = (
    {"type": "OS::Swift::Container"},
    {"type": "OS::Barbican::Secret", "properties": {"payload": "soak", "payload_content_type": "text/plain"}},
)
_MOST_MEMBERS = 4


class Workload:
    def __init__(self, name, project_id, random):
        self.name = name
        self._project_id = project_id
        self._random = random
        self._member = random.choice(_MEMBERS)
        self._members = random.randint(0, 2)
        zone = {"name": f"z{random.getrandbits(48):x}.example.org.", "email": "ops@example.org"}
        self._extra = random.choice((*_EXTRAS, {"type": "OS::Designate::Zone", "properties": zone}))
        self._renames = 0
        self._replacements = Counter()

    def edit(self):
        """Makes one change, and returns its kind."""
        kinds = ["in place", "replacing"]
        kinds += ["growing"] * (self._members < _MOST_MEMBERS) + ["shrinking"] * (self._members > 0)
        match kind := self._random.choice(kinds):
            case "in place":
                self._renames += 1
            case "replacing":
                text = "".join(text for name, text in _TEXTS.items() if name.startswith(self.name))
                present = [each for each in (_NET, _SUBNET, _VOLUME, _SERVER) if each in text]
                self._replacements[self._random.choice(present)] += 1
            case "growing":
                self._members = self._random.randint(self._members + 1, _MOST_MEMBERS)
            case "shrinking":
                self._members = self._random.randrange(self._members)
        return kind

    def spec(self):
        root = self._edited(f"{self.name}.yaml")
        group = {"count": self._members, "resource_def": self._member}
        root["resources"]["group"] = {"type": "OS::Heat::ResourceGroup", "properties": group}
        root["resources"]["extra"] = self._extra
        files = {name: yaml.safe_dump(self._edited(name)) for name in _TEXTS if name.startswith("nested-3")}
        return {"template": yaml.safe_dump(root), "files": files}

    def _edited(self, file_name):
        # Two ranges take turns, so that a second replacement is a revert, perhaps of one that is half done.
        third_byte = self._replacements[_SUBNET] % 2
        template = yaml.safe_load(re.sub(r"\b(10\.\d)\.0\.", rf"\1.{third_byte}.", _TEXTS[file_name]))
        replacing = {
            _NET: {"tenant_id": self._project_id},
            _VOLUME: {"availability_zone": "nova"},
            _SERVER: {"user_data": "#!/bin/sh\n"},
        }
        for name, resource in template["resources"].items():
            kind, properties = resource["type"], resource.setdefault("properties", {})
            if self._renames and kind in _RENAMED:
                properties["name"] = f"{name}-{self._renames}"
            if self._replacements[kind] % 2:
                properties.update(replacing.get(kind, {}))
        return template
