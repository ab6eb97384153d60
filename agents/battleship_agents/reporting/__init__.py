"""Results for people and programs: tables, exports, figures and the HTML page."""
