"""The method, and nothing else. These files need no library but torch, and are meant to be read in this order.

1. `importance`: how important a word is, and the bucket that follows from that.
2. `schedule`: how much of a word is left at each time.
3. `orders`: the rules that say which words are masked first.
4. `denoiser`: what a denoising network takes and returns.
5. `transformer`: a small denoiser that is trained from scratch.
6. `loss`: how a denoiser learns.
7. `samplers`: how it writes.
8. `guidance`: how a classifier steers it.
9. `masked_lm`: a pretrained model as a denoiser.

"Eq." and "§" refer to Chen et al. (2023), "A Cheaper and Better Diffusion Language Model with Soft-Masked Noise".
A comment such as `# (batch, position)` gives the shape of a tensor.
"""
