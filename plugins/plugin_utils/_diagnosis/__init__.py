"""Pull traces, and the checks that hold for any runtime."""
