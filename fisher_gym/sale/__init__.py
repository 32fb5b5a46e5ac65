"""A live sale: a policy that is run from day to day, with its events in one SQLite file."""
