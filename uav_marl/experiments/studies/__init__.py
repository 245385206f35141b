"""Studies: their files, the training and evaluation that they ask for, and their tables, figures and reports."""
