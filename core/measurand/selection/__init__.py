"""Resample and compare feature selectors. All handling of scikit-learn estimators is here."""
