"""This package has what every layer needs: errors, files, tensors, devices, random numbers and progress."""
