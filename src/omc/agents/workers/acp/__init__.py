"""The worker for any program that speaks the Agent Client Protocol (ACP).

An agent need not ask before it acts, so `confinement.py` puts its whole program into omc's sandbox. `session.py` talks
to it over `stream.py`, `turn.py` follows what it reports, and `client.py` answers what it asks for.
"""
