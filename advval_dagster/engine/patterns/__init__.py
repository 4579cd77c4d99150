"""What a column's two distributions can show: unseen values, a rescaling, a rounding and so on."""
