"""What the past periods of a column show: its sound periods, its habits and its usual band."""
