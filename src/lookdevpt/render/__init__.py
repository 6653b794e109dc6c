"""Dr.Jit kernels and the frame pipeline that runs them. Knows nothing of files, windows or MCP."""
