"""Checks that a study is fit to analyse."""
