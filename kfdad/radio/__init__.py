"""Where scans come from, and when to ask for one."""
