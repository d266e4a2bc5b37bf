"""Heat's engine, able to set Octavia's quotas: python -m lab_heat.

Heat passes the limits as keywords, where Octavia's client takes a request body.
"""

from heat.cmd import engine
from octaviaclient.api.v2.octavia import OctaviaAPI

_set_quota = OctaviaAPI.quota_set

if __name__ == "__main__":
    OctaviaAPI.quota_set = lambda api, project, **limits: _set_quota(api, project, json={"quota": limits})
    engine.main()
