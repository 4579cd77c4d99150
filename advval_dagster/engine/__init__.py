"""The statistics. Start at compare.py; each package uses only those before it:

stats -> columns -> sample -> model -> patterns -> history -> baseline
      -> detect -> decide -> explain -> findings -> culprits -> checks -> compare -> remedies
"""
