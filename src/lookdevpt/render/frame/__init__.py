"""One frame of the viewport: its plan, its buffers, and the order of its passes."""
