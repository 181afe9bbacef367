"""What differs in a job of AWX. No other run imports it."""
