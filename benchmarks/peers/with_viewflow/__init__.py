"""django-viewflow under gunicorn: three assigned `View` nodes, with the lock that it recommends for PostgreSQL.

It keeps a row for each task, with its owner and times, which serves as an inbox and a history. It leaves out all that
the package's docstring lists, and cannot tell a retry from a new request. Django runs with no middleware but the one
for tokens, and keeps its database connections.
"""
