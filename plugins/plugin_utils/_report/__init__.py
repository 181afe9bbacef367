"""The summary, report.json and report.html."""
