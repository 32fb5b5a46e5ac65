"""Reports: a page, figures, tables and the record of a run, in one folder."""
