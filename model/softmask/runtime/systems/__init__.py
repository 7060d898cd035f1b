"""A system is what a `Model` runs. It writes by diffusion, on words or on pieces, or from left to right."""
