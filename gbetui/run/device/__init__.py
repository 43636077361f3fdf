"""The hardware run: a launch goes to the simulator and to a device, and the two are compared."""
