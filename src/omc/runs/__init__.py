"""The life of a run, from its request to the removal of its checkouts.

Start reading at `request.py`, then `prepare.py`, `start.py` and `driver.py`.
"""
