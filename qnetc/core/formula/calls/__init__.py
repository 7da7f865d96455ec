"""What a call or an operator in a formula stands for, in the normal form. `resolve.py` picks among these."""
