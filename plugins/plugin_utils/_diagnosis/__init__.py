"""Pull traces, and the checks that hold for any runtime. `query.py` is the way in."""
