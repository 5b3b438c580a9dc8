import os

import pytest
from support import clean_environment


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for name in os.environ.keys() - clean_environment().keys():
        monkeypatch.delenv(name)
