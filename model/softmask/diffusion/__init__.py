"""The Masked-Diffuse LM: schedule, orders, denoisers, losses and samplers."""
