"""Reading real places from the files that people have: tables of points, and traces of movement."""
