"""The alarms of Aodh."""
