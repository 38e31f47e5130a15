"""For submitters: from a file or typed-in facts to a draft, its route, and its submission."""
