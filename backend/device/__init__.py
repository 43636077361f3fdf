"""OpenCL devices. Their drivers can crash or hang, so they live in a child process."""
