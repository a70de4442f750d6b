"""A strong Amazons student from a weak teacher, after Qian et al., arXiv 2603.10512."""
