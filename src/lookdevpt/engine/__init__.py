"""The running renderer: its thread, queue, approvals, snapshots and captures."""
