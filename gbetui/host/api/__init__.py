"""The rules of the OpenCL API, a file for each kind of object."""
