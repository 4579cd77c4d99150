"""The statistics. Start at compare.py; each package uses only those before it:

stats -> columns -> sample -> model -> causes -> checks -> compare -> remedies
"""
