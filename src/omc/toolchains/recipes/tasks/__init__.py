"""Reads the files of task runners, to learn which commands a task stands for."""
