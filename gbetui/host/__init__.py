"""The OpenCL platform that host programs call under `gbetui exec`."""
