from typing import Any

from hearth.resources.api import Context, LedgerType, list_of


class AccessPolicy(LedgerType):
    name = "OS::Heat::AccessPolicy"
    summary = "The most that an AWS::IAM::User may read. Such a user can read nothing here."
    properties = {"AllowedResources": list_of("Names of resources in this template.", required=True)}
    name_resources = ("AllowedResources",)

    def reference(self, ctx: Context) -> Any:
        return ctx.path.rpartition("/")[2]
