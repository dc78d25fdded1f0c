"""Reading samples, and preprocessing them for estimation, selection and comparison."""
