"""One style, and the marks that frames and maps are made of. It draws arrays, and knows no scenario."""
