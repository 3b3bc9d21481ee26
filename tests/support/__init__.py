"""What the end-to-end tests share: processes, the simulator, a real broker and a proxy."""
