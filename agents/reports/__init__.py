"""One table and one page, as text, CSV, HTML and LaTeX. In each form, a user's text stays text."""
