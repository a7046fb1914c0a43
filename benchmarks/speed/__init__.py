"""Time offby beside its peers. Needs Linux, whose /proc gives memory without mapped files."""
