"""Results for people to read: tables, figures and self-contained HTML pages."""
