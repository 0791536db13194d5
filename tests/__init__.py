import os

# No test asks this machine's own logind to keep it awake.
os.environ["DBUS_SYSTEM_BUS_ADDRESS"] = "disabled:"
