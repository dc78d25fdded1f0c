import numpy as np
import pytest


@pytest.fixture(autouse=True, scope="session")
def import_numpy_in_doctests(doctest_namespace):
    """As in NumPy's own docstrings, the examples assume `import numpy as np`."""
    doctest_namespace["np"] = np
