"""What a run is about to ship, as an HTML page, a JUnit file and a Markdown summary."""

from .writing import check_request, write_reports

__all__ = ["check_request", "write_reports"]
