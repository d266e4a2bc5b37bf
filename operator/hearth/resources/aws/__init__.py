"""CloudFormation's names for what OpenStack has. Each type is a thin adapter onto a native one."""
