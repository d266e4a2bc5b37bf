"""Types that servers and alarms talk to: wait conditions, deployments and scaling policies."""
